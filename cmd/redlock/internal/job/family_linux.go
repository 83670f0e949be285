package job

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptsOrphans is true where the guard stays an ancestor of everything that the job starts.
var adoptsOrphans bool

func adoptOrphans() {
	adoptsOrphans = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// ownExecutable stays valid if the file is replaced by an upgrade.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

type process struct {
	pid, parent, group, session int
}

// descendantGroups finds groups that the job has made for itself, as timeout(1) and interactive shells do.
func descendantGroups(withDaemons bool) []int {
	children := make(map[int][]process)
	entries, _ := os.ReadDir("/proc") // On failure the command's own group is still covered.
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}

	session, _ := unix.Getsid(0)
	var groups []int
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		// A child is in our own group between fork and setpgid.
		if (withDaemons || p.session == session) && p.group > 1 && p.group != os.Getpid() {
			groups = append(groups, p.group)
		}
		queue = append(queue, children[p.pid]...)
		delete(children, p.pid) // The listing is no snapshot, so a reused id could close a cycle.
	}
	return groups
}

func readProcess(name string) (p process, ok bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return p, false
	}
	stat, err := os.ReadFile("/proc/" + name + "/stat")
	if err != nil {
		return p, false
	}
	// The fields follow the program's name, which is in parentheses and may contain some.
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &p.group, &p.session)
	p.pid = pid
	return p, err == nil
}
