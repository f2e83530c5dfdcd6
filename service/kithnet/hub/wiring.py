"""The one place that knows every part of the hub."""

import asyncio
import contextlib
import gc
import signal
import threading
from collections.abc import Callable
from functools import partial

from kithnet import __version__
from kithnet.activity import Activity
from kithnet.admin.devices import DeviceAdmin
from kithnet.admin.history import History
from kithnet.admin.hub import HubAdmin
from kithnet.admin.insight import Insight
from kithnet.admin.installation import InstallationAdmin
from kithnet.admin.sharing import SharingAdmin
from kithnet.admin.watch import Watching
from kithnet.ask import Asking
from kithnet.background import Background, wait_for_event
from kithnet.claude.admission import Admission
from kithnet.claude.runner import Runner
from kithnet.code.changes import Changed
from kithnet.code.reading import Reading
from kithnet.code.searching import Searching
from kithnet.connectors import Connectors
from kithnet.core import Core
from kithnet.devices import Devices
from kithnet.fronts.calls import serve_control, serve_device
from kithnet.fronts.loopback import serve_loopback
from kithnet.fronts.mcp import McpFront
from kithnet.grants import Grants
from kithnet.jobs.admin import JobAdmin
from kithnet.jobs.tools import JobTools
from kithnet.jobs.workshop import Workshop
from kithnet.link.links import Links
from kithnet.link.network import Network
from kithnet.mesh.wiring import start_mesh
from kithnet.messages.bell import Bell
from kithnet.messages.expiry import keep_expiring
from kithnet.messages.inboxes import Inboxes
from kithnet.messages.ledger import Ledger
from kithnet.messages.office import Office
from kithnet.messages.outbox import Outbox
from kithnet.messages.peers import Presences
from kithnet.messages.summaries import Summaries
from kithnet.messages.tools import Messaging
from kithnet.operations.callers import Callers
from kithnet.operations.catalogue import Listing
from kithnet.operations.directory import Directory
from kithnet.operations.dispatcher import Dispatcher
from kithnet.operations.gate import Gate
from kithnet.operations.handles import Handles
from kithnet.operations.offers import Offers
from kithnet.operations.passes import Passes
from kithnet.operations.table import Table
from kithnet.paths import Home
from kithnet.processes.children import Children
from kithnet.projects import Projects
from kithnet.sessions import Sessions
from kithnet.settings import Config
from kithnet.store import Store
from kithnet.tasks.tools import Tasking
from kithnet.visible.stamps import stamp
from kithnet.visible.trees import Trees
from kithnet.web.admin import WebAdmin

HOME_CHECK_SECONDS = 3.0


async def serve(home: Home, on_ready: Callable[[], object]) -> None:
    stopping = asyncio.Event()
    _stop_on_signals(stopping)
    lock = stamp(home.lock)
    async with contextlib.AsyncExitStack() as parts:
        activity = await _assemble(home, stopping, parts)
        activity.record("hub", f"started (version {__version__})")
        gc.freeze()  # What was imported lives for good; collections need not walk it.
        on_ready()
        while not await wait_for_event(stopping, HOME_CHECK_SECONDS):
            # With its folder deleted, nobody could reach this hub to pause or stop it.
            if (now := stamp(home.lock)) is None or lock is None or now[0] != lock[0]:
                return
        activity.record("hub", "stopped")


async def _assemble(home: Home, stopping: asyncio.Event, parts: contextlib.AsyncExitStack) -> Activity:
    """Parts end in the reverse of the order in which they start."""
    start = parts.enter_async_context
    config = Config(home)
    config.reload()
    store = await start(Store(home.database))
    activity = await start(Activity(store))
    children = await start(Children())
    devices, projects, links = Devices(store), Projects(store, home, activity), Links()
    await devices.load()
    await projects.load()
    connectors = Connectors(store)
    await connectors.load()
    network = Network(home, config, devices, links, activity)
    grants = await start(Grants(store, devices, connectors, projects, activity))
    gate = Gate(projects, grants, activity)
    offers = await start(Offers(store, devices, projects, grants, links))
    admission = await start(Admission(store, config, grants))
    directory = Directory(config, devices, projects, grants, offers)
    dispatcher = Dispatcher(Table(), directory, gate, links)
    trees, handles, passes, sessions = Trees(home), Handles(config), Passes(), Sessions(store, projects)
    await sessions.load()
    core = Core(
        home=home,
        config=config,
        store=store,
        activity=activity,
        children=children,
        devices=devices,
        connectors=connectors,
        links=links,
        projects=projects,
        sessions=sessions,
        grants=grants,
        gate=gate,
        offers=offers,
        directory=directory,
        callers=Callers(projects, grants, connectors, directory),
        dispatcher=dispatcher,
        trees=trees,
        background=await start(Background()),
    )
    inboxes = Inboxes(store)
    await inboxes.load()
    bell, ledger, presences = Bell(core, inboxes), Ledger(core, inboxes), Presences(core, Summaries(core))
    outbox = Outbox(core, ledger)
    office = Office(core, inboxes, ledger, outbox)
    messaging = Messaging(core, office, inboxes, ledger, bell, presences)
    core.background.spawn(keep_expiring(ledger, inboxes, sessions))
    admission.on_move = partial(core.changes.note, "status")
    runner = Runner(home, children, admission)
    workshop = Workshop(core, runner, office)
    await workshop.recover()
    dispatcher.table.register(
        Listing(directory, projects, offers, links),
        Asking(core, handles, runner, passes),
        Searching(core),
        Reading(core),
        Changed(core),
        presences,
        messaging,
        office,
        Tasking(core, office, ledger, outbox, bell),
        JobTools(core, handles, ledger, bell),
        JobAdmin(core, workshop),
        workshop,
        offers,
        DeviceAdmin(core, network),
        SharingAdmin(core),
        Watching(core),
        Insight(core),
        History(core, admission, inboxes),
        InstallationAdmin(home, config, children, partial(core.changes.note, "settings")),
        HubAdmin(core, network, admission, stopping),
    )
    index = await start_mesh(core, handles)
    dispatcher.table.register(await start(WebAdmin(core, index, messaging.news_for)))
    links.handler = partial(serve_device, dispatcher, devices, core.background)
    clients = McpFront(dispatcher, projects, sessions, index, messaging.news_for)
    control = partial(serve_control, dispatcher, projects, sessions)
    await start(serve_loopback(home, passes, session=clients.serve, control=control))
    await start(network)
    return activity


def _stop_on_signals(stopping: asyncio.Event) -> None:
    if threading.current_thread() is threading.main_thread():
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            try:
                loop.add_signal_handler(number, stopping.set)
            except NotImplementedError:  # Windows.
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
