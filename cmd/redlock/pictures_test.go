package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestFailoverPictureIsCurrent(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "failover.svg")
	if out, err := exec.Command("redlock", "simulate", "--svg", path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	if !bytes.Equal(read(path), read("../../docs/failover.svg")) {
		t.Error("docs/failover.svg is not what the simulator draws now; run: go generate ./cmd/redlock")
	}
}
