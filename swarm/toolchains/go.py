"""Go modules."""

from swarm.toolchains.folder import Folder, Toolchain


def detect(folder: Folder) -> Toolchain | None:
    if "go.mod" not in folder:
        return None
    downloads = "go.sum" in folder and "vendor/modules.txt" not in folder
    return Toolchain("go mod download" if downloads else None, ("go test ./...",) if folder.own("_test.go") else ())
