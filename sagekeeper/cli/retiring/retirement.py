"""One run of `retire`: what it finds, what it plans, and carrying that out."""

import re
from pathlib import Path

from chalicelib.aws.errors import AwsError
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.domain.adoption import Unadoptable
from chalicelib.domain.situation import Situation
from sagekeeper.cli.account.reading import clients_of, look, place_of, platform_of
from sagekeeper.cli.api import at
from sagekeeper.cli.commands.declarations import confirm
from sagekeeper.cli.connection import NoStack
from sagekeeper.cli.files.reader import RETIRED
from sagekeeper.cli.outcome import Failure, Json, is_open
from sagekeeper.cli.place import Place
from sagekeeper.cli.retiring import keepsake
from sagekeeper.cli.retiring.objections import objections
from sagekeeper.cli.retiring.teardown import stages, take_down
from sagekeeper.cli.shell import Shell

_POLL = 15
_MOST_POLLS = 480


class Retirement:
    def __init__(self, shell: Shell, name: str, file: Path | None) -> None:
        if not re.fullmatch(NAME_PATTERN, name):
            raise Failure(f"{name!r} is not the name of an endpoint.", code="usage")
        self._shell, self._platform = shell, platform_of(shell)
        aws = clients_of(self._platform)
        try:
            situation = look(aws, name, everything=True)
            self._name, self._endpoint = situation.state.name, situation.seen.endpoint
            removals = [removal.description for stage in stages(aws, self._name) for removal in stage]
        except AwsError as error:
            raise Failure(f"Nothing was changed, because {name} could not be read. {error}") from None
        self._place = place_of(self._platform, self._endpoint)
        self._file = file or Path(f"{self._name}{RETIRED}")
        status, self._declared, followers = self._ask_the_service()
        saved = keepsake.is_about(self._file, self._name)
        if not (removals or self._declared or saved):
            raise Failure(f"There is no endpoint named {name} in {self._place}.", code="not_found")
        if self._file.exists() and not saved:
            raise keepsake.in_the_way(self._file)

        self._document: Json | None = None
        self._objections: list[str] = []
        self._marks, self._busy = keepsake.marks_of(situation), bool(status and is_open(status["rollout"]))
        if self._endpoint:
            keepsake.check_is_about(self._file, self._endpoint)
            earlier = keepsake.saved_in(self._file)
            resuming = earlier is not None
            freeze = (status or self._find_shared_freeze())["freeze"]
            self._objections += objections(
                aws, situation, self._declared, followers, freeze, resuming=resuming
            )
            # While it is declared, nothing has been taken down, so an earlier file knows nothing more.
            self._write_down(situation, status, None if self._declared else earlier)
        elif self._declared and not saved:
            self._document = self._declared
        self._steps = [f"Save a declaration that brings it back, as {self._file}"] if self._document else []
        self._steps += ["Remove its declaration", *removals] if self._declared else removals

    @property
    def report(self) -> Json:
        return {
            "endpoint": self._name,
            **self._place._asdict(),
            "steps": self._steps,
            "objections": self._objections,
            "file": str(self._file) if self._document or self._file.exists() else None,
        }

    def show_plan(self) -> None:
        out = self._shell.out
        out.say((f"Retire {self._name}", "bold"), f" in {self._place}")
        for number, step in enumerate(self._steps, 1):
            out.say(f"  {number}. {step}")
        out.say("Its configs and models are left to clean-up." if self._steps else "Nothing of it is left.")
        for remark in keepsake.fixed_versions(self._document or {}):
            out.say(remark)
        for objection in self._objections:
            out.say(("  ! ", "yellow"), objection)

    def check_objections(self) -> None:
        if self._objections:
            message = (
                f"Nothing was changed. {' '.join(self._objections)} To retire it all the same, add --force."
            )
            raise Failure(message, code="in_use", beside=self.report | {"retired": False})

    def carry_out(self, *, ask: bool) -> None:
        shell, name = self._shell, self._name
        if ask and self._steps:
            confirm(f"Take {name} down?", "changed", "retire it")
        if self._document:
            self._save()
        try:
            if self._declared:
                shell.api.call("DELETE", at(name, "declaration"), retiring="true")
            self._wait_for_the_service()
            if self._document and self._endpoint and (ask or self._busy):
                self._save_again(keepsake.Saved(self._document, self._marks))
            take_down(shell, self._platform, name)
        except KeyboardInterrupt:
            raise Failure(f"Stopped, with {name} partly retired. Run this again to finish.") from None
        back = f" To bring it back: sagekeeper apply {self._file}" if self._file.exists() else ""
        shell.out.say((f"{name} is retired.", "bold"), back)

    def _save(self) -> None:
        saved = keepsake.Saved(self._document or {}, self._marks)
        keepsake.save(self._file, self._name, self._endpoint, saved, self._declared)

    def _save_again(self, saved: keepsake.Saved) -> None:
        """A rollout may have ended meanwhile, and a ramp has put back the minimums that it had raised."""
        try:
            situation = look(clients_of(self._platform), self._name, everything=True)
            self._document = keepsake.brought_up_to_date(saved, situation)
        except AwsError as error:
            raise Failure(
                f"{self._name} could not be read again. Run this again to finish. {error}"
            ) from None
        except Unadoptable:
            return
        self._marks = keepsake.marks_of(situation)
        self._save()

    def _write_down(self, situation: Situation, status: Json | None, earlier: keepsake.Saved | None) -> None:
        try:
            if earlier:
                document = keepsake.brought_up_to_date(earlier, situation)
                fits = document == earlier.document and self._marks <= earlier.marks
                self._document = None if fits and not self._busy else document
                return
            self._document, flaw = keepsake.declaration_for(situation, self._declared, status)
        except Unadoptable as why:
            self._objections.append(f"No declaration can be saved, because {str(why).partition('. ')[0]}.")
        else:
            if flaw:
                self._objections.append(f"{self._file} would not bring back what serves: {flaw}.")

    def _find_shared_freeze(self) -> Json:
        return self._shell.api.call("GET", "/freeze") if self._has_service else {"freeze": None}

    def _ask_the_service(self) -> tuple[Json | None, Json | None, list[str]]:
        """Its status, its declaration and its followers. Where no service is installed, there are none."""
        try:
            api = self._shell.api
        except NoStack as absent:
            if self._shell.stack != Shell.stack:
                raise
            self._shell.out.warn(("Warning: ", "yellow"), f"{absent.message} Going on without the service.")
            self._has_service = False
            return None, None, []
        self._has_service = True
        if (theirs := Place.of_service(api)) != self._place:
            raise Failure(f"Your credentials are for {self._place}, but the service is in {theirs}.")
        followers = api.call("GET", at(self._name, "followers"))["items"]
        return self._find(), self._find("declaration"), followers

    def _find(self, *route: str) -> Json | None:
        try:
            return self._shell.api.call("GET", at(self._name, *route))
        except Failure as failure:
            if failure.code != "not_found":
                raise
            return None

    def _wait_for_the_service(self) -> None:
        """A rollout that is under way still puts back the scaling that it detached."""
        for _ in range(_MOST_POLLS):
            status = self._find() if self._has_service else None
            if not (status and is_open(status["rollout"])):
                return
            self._shell.wait(_POLL)
        raise Failure(f"A rollout of {self._name} has not ended. Run this again when it has.")
