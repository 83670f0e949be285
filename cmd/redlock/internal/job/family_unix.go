//go:build unix

package job

import (
	"errors"
	"slices"
	"syscall"
)

// family finds the processes of a job. It deals in process groups, since a signal to a group cannot miss a child
// that is being forked.
type family struct {
	// leader is the command's process id, and the id of its group.
	leader int
	// disbanded is set once that group was seen empty. Its id may be another's by now.
	disbanded bool
}

// groups lists the groups that still have processes. Daemons are descendants that have started their own session.
func (f *family) groups(withDaemons bool) []int {
	groups := descendantGroups(withDaemons)
	f.disbanded = f.disbanded || groupIsEmpty(f.leader)
	if !f.disbanded {
		groups = append(groups, f.leader)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func groupIsEmpty(group int) bool {
	return errors.Is(syscall.Kill(-group, 0), syscall.ESRCH)
}
