//go:build !unix

package realnode

import (
	"errors"
	"fmt"
)

var errNoSignals = fmt.Errorf("freezing a process needs SIGSTOP: %w", errors.ErrUnsupported)

func (*process) freeze() error { return errNoSignals }

func (*process) thaw() error { return errNoSignals }
