def test_history_answers_for_a_time_and_for_the_fleet(world, cli):
    world.deploy()
    assert "Approved by: arn:aws:iam::123456789012:user/sandbox" in cli("history churn --at 0s").out
    assert "does not know" in cli("history churn --at 7d").out
    assert "churn: Rollout 1" in cli("history --since 2h").out
    assert "Declaration added" in cli("history churn --since 1w").out
    assert "Declaration added" not in cli("history churn --since 1m30s").out


def test_adopt_warns_of_another_owner(world, cli):
    world.build(tags=[{"Key": "ManagedBy", "Value": "terraform"}])
    assert "Terraform seems to own it" in cli("adopt churn").err
    assert "seems to own" not in cli("adopt churn --config-led").err
