"""What swarm knows about each ecosystem: how to set a project up, test it and keep its worktrees apart."""

from swarm.toolchains.detection import detect
from swarm.toolchains.environment import tree_environment
from swarm.toolchains.folder import Toolchain
from swarm.toolchains.manifests import is_manifest, relock_command
from swarm.toolchains.paths import DEPENDENCY_FOLDERS, NEVER_COMMITTED, is_new_project, is_test_file

__all__ = [
    "DEPENDENCY_FOLDERS",
    "NEVER_COMMITTED",
    "Toolchain",
    "detect",
    "is_manifest",
    "is_new_project",
    "is_test_file",
    "relock_command",
    "tree_environment",
]
