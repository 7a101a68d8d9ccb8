from datetime import timedelta

from chalicelib.core.resources.identity import Identity
from chalicelib.core.resources.packages import Version
from chalicelib.core.resources.report import BuildStanding, Failed, Report
from chalicelib.gates import version_wait
from chalicelib.gates.facts import GateFacts, Soak
from chalicelib.gates.gate import After, Candidate
from tests.tables import NOW, package, table

STAGING = After(stack="staging", endpoint="risk", seconds=3600)
COPY = "arn:aws:sagemaker:eu-west-1:222222222222:model-package/churn/2"
BYTES = {"images": "digest", "artifacts": "etag", "plain": True}
BAD = Failed(rollout="3", rolled_back=True)


def build(number=2, soaked=3600, soaking=None, bad=None, **identity):
    return BuildStanding(
        identity=Identity(arn=package(number), **identity),
        verified=True,
        soaked_seconds=soaked,
        soaking_seconds=soaking,
        soaking_since=None,
        bad=bad,
    )


def report(*builds, known=True, chains=()):
    return Report(format=1, place="staging", known=known, builds=builds, comes_after=chains)


def wait(answer, arn=None, after=(STAGING,), soaks=None, started=False, **identity):
    arn = arn or package(2)
    facts = GateFacts(
        place="here",
        reports={STAGING.key: answer} if answer else {},
        identities={arn: Identity(arn=arn, **identity)},
        upstream=soaks or {},
    )
    return version_wait(
        Candidate(version=Version(number=2, arn=arn), after=after, started=started), facts, NOW
    )


BOTH = {"after": (STAGING, After(endpoint="canary", seconds=60))}


@table(
    {
        "soaked": ((report(build()), {}), None),
        "a second short": ((report(build(soaked=3599, soaking=3599)), {}), "is soaking"),
        "cut short": ((report(build(soaked=3599)), {}), "must first serve"),
        "another version soaked": ((report(build(1)), {}), "must first serve"),
        "bad": (
            (report(build(bad=BAD)), {}),
            "was rolled back on risk in the stack staging, in its rollout 3",
        ),
        "no such endpoint": ((report(known=False), {}), "knows no such endpoint"),
        "no answer": (("cannot be reached", {}), "the stack staging cannot be reached"),
        "not asked": ((None, {}), "has not been asked"),
        "no answer in mid-rollout": (("cannot be reached", {"started": True}), None),
        "a circle": ((report(chains=[("other", "here")]), {}), "here after staging after other after here"),
        "one of a list": ((report(build()), BOTH), "must first serve on canary"),
        "all of a list": (
            (report(build()), BOTH | {"soaks": {"canary": {package(2): Soak(longest=60)}}}),
            None,
        ),
    }
)
def test_why_a_version_waits(given, answer):
    found = wait(given[0], **given[1])
    assert answer in found.message if answer else found is None


@table(
    {
        "the same number": (([build()], {"arn": COPY}), False),
        "copied from it": (([build(7)], {"arn": COPY, "copied_from": package(7)}), True),
        "copied from another": (([build(2)], {"arn": COPY, "copied_from": package(7)}), False),
        "both copied from a third": (([build(copied_from="hub")], {"arn": COPY, "copied_from": "hub"}), True),
        "a copy with another image": (
            ([build(images="a")], {"arn": COPY, "copied_from": package(2), "images": "b"}),
            False,
        ),
        "a copy of one that was never tried, with a good one's bytes": (
            ([build(1, **BYTES)], {"arn": COPY, "copied_from": package(7)} | BYTES),
            False,
        ),
        "the same bytes": (([build(7, **BYTES)], {"arn": COPY} | BYTES), True),
        "the same artifact and an unread image": (
            ([build(**BYTES)], {"arn": COPY} | BYTES | {"images": None}),
            False,
        ),
        "the same bytes and an environment": (
            ([build(**BYTES)], {"arn": COPY} | BYTES | {"plain": False}),
            False,
        ),
        "the same addresses": (
            ([build(addresses="a", plain=True)], {"arn": COPY, "addresses": "a", "plain": True}),
            True,
        ),
        "the bytes of a good one and a bad one": (
            ([build(1, **BYTES), build(3, bad=BAD, **BYTES)], {"arn": COPY} | BYTES),
            False,
        ),
        "another version of its own group with the same bytes": (([build(1, **BYTES)], BYTES), False),
        "made again under its ARN": (([build(addresses="a")], {"addresses": "b"}), False),
        "overwritten since": (
            ([build(addresses="a", artifacts="x")], {"addresses": "a", "artifacts": "y"}),
            False,
        ),
    }
)
def test_whether_a_soak_there_counts_for_this_package(given, answer):
    assert (wait(report(*given[0]), **given[1]) is None) == answer


def test_the_end_of_a_soak_is_by_this_stacks_clock():
    assert wait(report(build(soaked=600, soaking=600))).until == NOW + timedelta(seconds=3000)
