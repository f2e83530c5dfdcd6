; The per-user installer. installer/windows/nsis.py gives the definitions.
;
;   Kithnet-VERSION-Setup.exe [/S] [/NOSTART] [/D=FOLDER]
;   uninstall-kithnet.exe [/S] [/PURGE]

; NSIS for Windows comes without the 64-bit stubs; wine, without 32-bit support, runs only those.
!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode
!else
  Unicode true
!endif

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define APPS_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Kithnet"
!define UNINSTALLER "$INSTDIR\uninstall-kithnet.exe"

Name "Kithnet"
OutFile "${OUT}"
BrandingText "Kithnet ${VERSION}"
RequestExecutionLevel user
ManifestDPIAware true
SetCompress ${COMPRESS}
InstallDir "$LOCALAPPDATA\Programs\Kithnet"
InstallDirRegKey HKCU "${APPS_KEY}" InstallLocation

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "Kithnet joins your AI coding sessions across repositories and machines.$\r$\n$\r$\n\
  It is installed for you alone, adds itself to the AI clients that it finds, and starts when you sign in. \
  Uninstalling undoes all of that."
!define MUI_FINISHPAGE_TEXT "Kithnet's icon is in the notification area, beside the clock.$\r$\n$\r$\n\
  Restart your AI clients to give them its tools. In a new terminal, its command is: kithnet"
!define MUI_COMPONENTSPAGE_NODESC
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_COMPONENTS
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; nsExec shows no console window. The exit status is left in $0.
!macro Kithnet arguments
  nsExec::ExecToLog /TIMEOUT=120000 '"$INSTDIR\kithnet.exe" ${arguments}'
  Pop $0
!macroend

!macro Step name
  !insertmacro Kithnet "-m installer.frozen.steps ${name}"
!macroend

!macro WarnOnFailure text
  ${If} $0 != 0
    MessageBox MB_ICONEXCLAMATION "${text}" /SD IDOK
    SetDetailsView show
  ${EndIf}
!macroend

!macro AnnouncePath
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

; Sets the error flag if it is not on the command line.
!macro FindOption option
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 ${option} $1
!macroend

; A running program cannot be overwritten, but it can be renamed. Those of earlier upgrades may still be running too.
!macro Program name
  StrCpy $0 0
  ${DoWhile} ${FileExists} "$INSTDIR\${name}.$0.old"
    IntOp $0 $0 + 1
  ${Loop}
  Rename "$INSTDIR\${name}.exe" "$INSTDIR\${name}.$0.old"
  File "${BUNDLE}\${name}.exe"
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    MessageBox MB_ICONSTOP "Kithnet needs Windows 10 or later." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  ; Each build has its own folder of libraries. A file that is already there is this very file, and may be in use.
  SetOverwrite try
  SetOutPath "$INSTDIR\${LIBRARIES}"
  File /r "${BUNDLE}\${LIBRARIES}\*"
  SetOverwrite on

  SetOutPath $INSTDIR
  ${If} ${FileExists} "$INSTDIR\kithnet.exe"
    DetailPrint "Stopping the Kithnet that is running"
    !insertmacro Step vacate
  ${EndIf}
  !insertmacro Program kithnet
  !insertmacro Program kithnetw
  !insertmacro Program kithnet-mcp
  WriteUninstaller "${UNINSTALLER}"

  CreateShortcut "$SMPROGRAMS\Kithnet.lnk" "$INSTDIR\kithnetw.exe"
  WriteRegStr HKCU "${APPS_KEY}" DisplayName "Kithnet"
  WriteRegStr HKCU "${APPS_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${APPS_KEY}" DisplayIcon "$INSTDIR\kithnetw.exe"
  WriteRegStr HKCU "${APPS_KEY}" Publisher "Kithnet"
  WriteRegStr HKCU "${APPS_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${APPS_KEY}" UninstallString '"${UNINSTALLER}"'
  WriteRegStr HKCU "${APPS_KEY}" QuietUninstallString '"${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${APPS_KEY}" NoModify 1
  WriteRegDWORD HKCU "${APPS_KEY}" NoRepair 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${APPS_KEY}" EstimatedSize $0

  !insertmacro Step register
  ${If} $0 != 0
    Abort "Kithnet was copied, but does not run ($0). Is the disk full, or has a virus scanner blocked it?"
  ${EndIf}
  !insertmacro AnnouncePath

  ; The app sets up the clients and the login service on its first run, as on every other system.
  !insertmacro FindOption /NOSTART
  ${If} ${Errors}
    SetOutPath $PROFILE
    Exec '"$INSTDIR\kithnetw.exe"'
  ${EndIf}
SectionEnd

Section "un.Remove Kithnet from this computer and from my AI clients"
  SectionIn RO
  !insertmacro Step withdraw
  !insertmacro WarnOnFailure "Kithnet could not be taken out of every AI client. The details say which."
SectionEnd

Section /o "un.Also delete my settings, pairings and keys" PURGE
  !insertmacro Kithnet "uninstall --purge"
  !insertmacro WarnOnFailure "Your settings, pairings and keys could not be deleted. The details say why."
SectionEnd

Section "-un.Files"
  !insertmacro Step leave
  !insertmacro AnnouncePath
  ; By name: /D may have named a folder that holds other things.
  FindFirst $0 $1 "$INSTDIR\lib-*.*.*-????????"
  ${DoWhile} $1 != ""
    RMDir /r "$INSTDIR\$1"
    FindNext $0 $1
  ${Loop}
  FindClose $0
  Delete "$INSTDIR\kithnet*.old"
  Delete "$INSTDIR\kithnet.exe"
  Delete "$INSTDIR\kithnetw.exe"
  Delete "$INSTDIR\kithnet-mcp.exe"
  Delete "${UNINSTALLER}"
  RMDir $INSTDIR
  Delete "$SMPROGRAMS\Kithnet.lnk"
  DeleteRegKey HKCU "${APPS_KEY}"
SectionEnd

Function un.onInit
  !insertmacro FindOption /PURGE
  ${IfNot} ${Errors}
    !insertmacro SelectSection ${PURGE}
  ${EndIf}
FunctionEnd
