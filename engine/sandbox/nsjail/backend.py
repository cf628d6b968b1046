"""Opens nsjail boxes, with as much enforcement as this host allows."""

import itertools
import os
import resource
import shutil
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from nsjudge import jails, locks, workdir
from nsjudge.errors import SandboxError
from nsjudge.linux import MountWatch
from nsjudge.sandbox import syscalls
from nsjudge.sandbox.interface import Backend, Box, Enforcement, Note
from nsjudge.sandbox.nsjail import host, seccomp
from nsjudge.sandbox.nsjail.box import NsjailBox
from nsjudge.sandbox.nsjail.config import JailConfig
from nsjudge.sandbox.nsjail.jails import Jail, LaunchedJail, Template
from nsjudge.sandbox.nsjail.launch import Identity
from nsjudge.sandbox.nsjail.meters import SampledMeters, best_meters
from nsjudge.sandbox.nsjail.roots import Roots
from nsjudge.sandbox.spec import BoxSpec
from nsjudge.settings import Settings

T = TypeVar("T")
_TEMPLATE_IDLE_SECONDS = 120
_MOST_TEMPLATES = 16
_MOST_CONFIGS = 256


class NsjailBackend(Backend):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._nsjail = host.find_nsjail(settings.nsjail)
        if os.geteuid() != 0:
            # Descriptors that a program sends over a socket, and nobody receives, count against the
            # user that it shares with us. Our limit must be above the program's, or it could
            # leave us unable to pass descriptors to any jail.
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._features = host.probe_features()
        self._folder = workdir.OwnedFolder(settings.work_path)
        self.folder = self._folder.path
        workdir.sweep(settings.work_path)
        self._roots = Roots(settings.cache_path / "disks", self.folder)
        self._meters = best_meters(self.folder.name)
        self._folder.note_cgroups(self._meters.cgroups)
        try:
            self._meters.open()
        except OSError:
            self._meters = SampledMeters()
        self.cgroups = self._meters.cgroups
        self.sample_seconds = self._meters.sample_seconds
        self.enforcement = self._enforcement()
        self._runner = self._executable_runner()
        self._numbers = itertools.count(os.getpid())
        self._lock = threading.Lock()
        self._configs: dict[BoxSpec, JailConfig] = {}
        # The template in use for each spec, the least recently used first.
        self._templates: dict[BoxSpec, Template] = {}
        # Templates that are no longer copied, but whose copies are still open.
        self._retired: list[Template] = []
        self._mounts = MountWatch()
        self._uid_locks = settings.work_path / "uids.lock"
        first_uid = settings.first_jail_uid
        self._jail_uids = range(first_uid, first_uid + settings.jail_uid_count)
        if os.geteuid() != 0:
            self._jail_uids = range(0)

    def _enforcement(self) -> Enforcement:
        lacks = {
            host.NO_CGROUP: not self._meters.version,
            host.UNCAPPED_SWAP: host.has_swap() and not self._meters.caps_swap,
            host.NO_NETWORK_NAMESPACE: not self._features.network_namespace,
            host.NO_SECCOMP_LISTENER: not self._features.seccomp_listener,
        }
        return Enforcement(
            cgroup=self._meters.version,
            network_namespace=self._features.network_namespace,
            own_uid=os.geteuid() == 0,
            weaker=[weakness for weakness, applies in lacks.items() if applies],
        )

    def _executable_runner(self) -> str:
        """Under a strict umask the installed runner is not executable for the jail's uid."""
        runner = jails.BINARIES / "runner"
        if runner.stat().st_mode & 0o005 == 0o005:
            return str(runner)
        copy = shutil.copyfile(runner, self.folder / "runner")
        os.chmod(copy, 0o755)
        return str(copy)

    def _config(self, spec: BoxSpec) -> JailConfig:
        if self._mounts.has_changed():
            self._configs.clear()
        config = self._configs.get(spec)
        if config is None or not config.is_current():
            settings = self._settings
            private = [str(settings.data_path), str(settings.cache_path), str(settings.work_path)]
            config = self._configs[spec] = self._new_config(spec, private)
            if len(self._configs) > _MOST_CONFIGS:
                del self._configs[next(iter(self._configs))]
        return config

    def _new_config(self, spec: BoxSpec, private: list[str]) -> JailConfig:
        filters = seccomp.cached(spec, self._features, self._settings.cache_path)
        return JailConfig(spec, filters, self._runner, self.folder, private, self._features)

    def _identity(self) -> Identity:
        uids = self._jail_uids
        if not uids:
            return Identity(os.geteuid(), os.getegid())
        for _ in uids:
            uid = uids[next(self._numbers) % len(uids)]
            if (fd := locks.acquire(self._uid_locks, uid, wait=False)) is not None:
                return Identity(uid, uid, fd)
        raise SandboxError(f"all {len(uids)} jail uids are in use: raise jail_uid_count")

    def _with_identity(self, make: Callable[[Identity], T]) -> T:
        identity = self._identity()
        try:
            return make(identity)
        except BaseException:
            identity.release()
            raise

    def _template(self, spec: BoxSpec, config: JailConfig) -> Template:
        template = self._templates.pop(spec, None)
        if template and not (template.config is config and template.is_usable()):
            self._retired.append(template)
            template = None
        self._templates[spec] = template or self._with_identity(
            lambda identity: Template(self._nsjail, config, identity, self._jail_uids)
        )
        return self._templates[spec]

    def _new_jail(self, spec: BoxSpec, config: JailConfig) -> Jail:
        if config.suits_template:
            return self._with_identity(self._template(spec, config).copy)
        folder = self.folder / f"jail-{next(self._numbers)}"
        layers = self._roots.layers_of(spec)

        def launch(identity: Identity) -> Jail:
            disk = self._roots.disk_for(spec, identity)
            return LaunchedJail(self._nsjail, config, folder, identity, disk, layers)

        return self._with_identity(launch)

    def open(self, spec: BoxSpec) -> Box:
        try:
            with self._lock:
                config = self._config(spec)
                jail = self._new_jail(spec, config)
        except OSError as error:
            raise SandboxError(f"the jail could not start: {error}") from error
        return NsjailBox(spec, jail, self._meters, config.filters.leaves_no_trace)

    def describe(self, spec: BoxSpec) -> dict[str, Any]:
        uid = self._settings.first_jail_uid
        with self._lock:
            layers = spec.root.layers if spec.root else ()
            text, staged = self._config(spec).for_jail("PROGRAM_FOLDER", uid, uid, None, layers)
        text += "".join(f"# /sys/fs/{number} is {path}\n" for number, path in enumerate(staged))
        return {"nsjail_config": text, "seccomp": syscalls.by_action(dict(spec.syscalls))}

    def notes(self) -> list[Note]:
        notes = [Note("nsjail", f"your own, {self._nsjail}")]
        if self._nsjail == host.packaged_nsjail():
            notes = [Note("nsjail", *host.PACKAGED_NSJAIL)]
        if self._features.nested_namespaces:
            return [*notes, Note("templates", "each jail is a copy of a waiting one")]
        return [*notes, Note("templates", *host.NO_TEMPLATES)]

    def drop_prepared(self) -> None:
        with self._lock:
            self._retired += self._templates.values()
            self._templates.clear()

    def tidy(self) -> None:
        self._meters.remove_busy()
        with self._lock:
            oldest_at = time.monotonic() - _TEMPLATE_IDLE_SECONDS
            for spec, template in list(self._templates.items()):
                if template.used_at < oldest_at or len(self._templates) > _MOST_TEMPLATES:
                    self._retired.append(self._templates.pop(spec))
            for template in [each for each in self._retired if not each.jails]:
                template.nsjail.connection.hang_up()
                if not template.nsjail.is_alive():
                    self._retired.remove(template)
                    template.close()

    def _disown_templates(self) -> list[Template]:
        templates = [*self._templates.values(), *self._retired]
        self._templates, self._retired = {}, []
        return templates

    def close(self) -> None:
        templates = self._disown_templates()
        for template in templates:
            template.nsjail.connection.hang_up()
        for template in templates:
            template.close()
        self._meters.close()
        self._mounts.close()
        self._roots.close()
        self._folder.remove()

    def abandon(self) -> None:
        for template in self._disown_templates():
            template.abandon()
        self._meters.close()
        self._mounts.close()
        self._roots.abandon()
        self._folder.abandon()
