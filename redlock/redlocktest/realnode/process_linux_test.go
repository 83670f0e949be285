package realnode_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func TestServerDiesWithItsParent(t *testing.T) {
	t.Parallel()
	realnode.Require(t)
	const asParent = "REALNODE_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		fmt.Println(realnode.Run(t, 1)[0].Addr())
		_, _ = io.ReadAll(os.Stdin)
		return
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1", "TMPDIR="+t.TempDir())
	stdin, err := parent.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	var addr string
	_, err = fmt.Fscanln(stdout, &addr)
	must(t, err)
	if !listening(addr) {
		t.Fatalf("no server at %q", addr)
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	for deadline := time.Now().Add(10 * time.Second); listening(addr); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived its parent")
		}
	}
}
