//go:build unix && !linux

package job

import (
	"os"
	"syscall"
)

// Without a subreaper, a job is the command's process group and nothing more.
const adoptsOrphans = false

func adoptOrphans() {}

func dieWithParent(*syscall.SysProcAttr) {}

func ownExecutable() (string, error) { return os.Executable() }

func descendantGroups(bool) []int { return nil }
