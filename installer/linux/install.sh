#!/bin/sh
# Installs or upgrades Kithnet from this checkout, for the current user, on any Linux distribution.
#
#   installer/linux/install.sh [--no-start]
#   installer/linux/install.sh --uninstall [--purge]
#
# PYTHON names the interpreter to use, which must be 3.11 or later.
set -eu
checkout=$(CDPATH='' cd "$(dirname "$0")/../.." && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
environment=$data/kithnet/environment
commands=$HOME/.local/bin
entry=$data/applications/kithnet.desktop
icon=$data/icons/hicolor/512x512/apps/kithnet.png

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

find_python() {
  if [ -n "${PYTHON:-}" ]; then set -- "$PYTHON"; else set -- python3 python3.14 python3.13 python3.12 python3.11; fi
  for python; do
    if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      return
    fi
  done
  fail "Kithnet needs Python 3.11 or later, with its venv module." "Install it, or name one: PYTHON=PATH $0"
}

install() {
  find_python
  if [ -x "$environment/bin/kithnet" ]; then upgrade=yes; else upgrade=; fi
  # venv keeps the links to an earlier Python, even to one that is gone.
  rm -f "$environment"/bin/python*
  # The distribution's PyGObject needs no compiler, and only this option lets the environment see it.
  "$python" -m venv --system-site-packages "$environment"
  "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
    --constraint "$checkout/installer/constraints.txt" "$checkout"
  mkdir -p "$commands" "${entry%/*}" "${icon%/*}"
  ln -sf "$environment/bin/kithnet" "$environment/bin/kithnet-mcp" "$commands"
  cp "$checkout/assets/kithnet.png" "$icon"
  {
    grep -v '^Exec=' "$checkout/installer/linux/kithnet.desktop"
    printf 'Exec="%s"\n' "$(printf %s "$environment/bin/kithnet" | sed 's/["`$]/\\\\&/g; s/%/%%/g')"
  } >"$entry"
  echo "Kithnet $("$commands/kithnet" --version) is installed."
  case :$PATH: in
    *:"$commands":*) ;;
    *) echo "For the kithnet command, add $commands to your PATH." ;;
  esac
}

start() {
  desktop=${DISPLAY:-}${WAYLAND_DISPLAY:-}
  if [ -n "$upgrade" ]; then
    # Not `setup`, which would connect again the clients that the user took Kithnet out of.
    "$environment/bin/kithnet" stop >/dev/null
    [ -n "$desktop" ] || "$environment/bin/kithnet" projects >/dev/null
  elif [ -z "$desktop" ] || [ -e "$HOME/.kithnet/installation.json" ]; then
    # The app sets itself up only on its very first run.
    "$environment/bin/kithnet" setup
  fi
  [ -n "$desktop" ] || return 0
  if ! "$environment/bin/python" -c 'import gi' 2>/dev/null; then
    echo "For the tray icon and the window, install these, then restart Kithnet:"
    echo "  Fedora:   python3-gobject gtk3 webkit2gtk4.1 libayatana-appindicator-gtk3"
    echo "  Arch:     python-gobject gtk3 webkit2gtk-4.1 libayatana-appindicator"
    echo "  Debian:   python3-gi gir1.2-webkit2-4.1 gir1.2-ayatanaappindicator3-0.1"
  fi
  cd && setsid "$environment/bin/kithnet" </dev/null >/dev/null 2>&1 &
  echo "It is starting in the tray."
}

uninstall() {
  [ -x "$environment/bin/kithnet" ] || fail "This script has not installed Kithnet for this user."
  "$environment/bin/kithnet" uninstall "$@"
  for name in kithnet kithnet-mcp; do
    # uv and pipx put their commands in the same folder.
    [ "$(readlink "$commands/$name")" != "$environment/bin/$name" ] || rm "$commands/$name"
  done
  rm -rf "$environment" "$entry" "$icon"
  rmdir "$data/kithnet" 2>/dev/null || true
}

[ "$(id -u)" != 0 ] || [ -z "${SUDO_USER:-}" ] || fail "Run this without sudo: it installs Kithnet for one user."
case "$*" in
  "")
    install
    start
    ;;
  --no-start) install ;;
  --uninstall) uninstall ;;
  "--uninstall --purge") uninstall --purge ;;
  *) fail "usage: $0 [--no-start | --uninstall [--purge]]" ;;
esac
