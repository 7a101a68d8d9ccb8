"""Says which commit a pipeline is applying, so that the history leads to its pull request."""

from collections.abc import Mapping

# For each CI system, the variable with the commit, and the commit's address where that can be told.
SYSTEMS = {
    "GITHUB_SHA": "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/commit/{GITHUB_SHA}",
    "CI_COMMIT_SHA": "{CI_PROJECT_URL}/-/commit/{CI_COMMIT_SHA}",
    "BITBUCKET_COMMIT": "{BITBUCKET_GIT_HTTP_ORIGIN}/commits/{BITBUCKET_COMMIT}",
    "CODEBUILD_RESOLVED_SOURCE_VERSION": None,
    "BUILD_SOURCEVERSION": None,
    "BUILDKITE_COMMIT": None,
    "CIRCLE_SHA1": None,
    "GIT_COMMIT": None,
}


def commit_in(environ: Mapping[str, str]) -> str | None:
    for variable, address in SYSTEMS.items():
        if commit := environ.get(variable):
            try:
                return f"Commit {address.format_map(environ) if address else commit}"
            except KeyError:
                return f"Commit {commit}"
    return None
