from chalicelib import wiring
from tests.world import declaration, tracked


def test_a_late_release_spares_the_claim_of_a_newer_save(world, monkeypatch):
    def follow(group):
        world.declare(declaration(tracked(group)))

    follow("first")
    claims, late = wiring.service().states.claims, []
    with monkeypatch.context() as patched:
        patched.setattr(claims, "release", lambda *arguments: late.append(arguments))
        follow("second")
    follow("first")
    assert any("registry/first" in arguments[1] for arguments in late)
    for arguments in late:
        claims.release(*arguments)
    assert (claims.of("registry/first")[0], claims.of("registry/second")[0]) == (["churn"], [])
