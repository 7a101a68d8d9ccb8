import re

import yaml

from sagekeeper.project import project_root


def test_the_credentials_of_an_apply_last_as_long_as_its_job():
    page = (project_root() / "docs" / "ci.md").read_text()
    [job] = yaml.safe_load(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])["jobs"].values()
    [signing_in] = [step["with"] for step in job["steps"] if "aws-credentials" in step.get("uses", "")]
    applying, planning = map(int, re.findall(r"\d+", signing_in["role-duration-seconds"]))
    # IAM's longest session, and the longest that a role allows by default.
    assert (job["timeout-minutes"] * 60 <= applying <= 12 * 3600, planning <= 3600) == (True, True)
    assert f"--max-session-duration {applying}" in page
