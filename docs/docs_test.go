package docs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// statements makes a file of a block that is not one.
const statements = `package snippet

import (
	"context"
	"errors"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

var _, _ = errors.Is, time.Second

func _(ctx context.Context, locker *redlock.Locker) error {
%s
	return nil
}
`

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestGoBlocksCompile(t *testing.T) {
	scratch, replace := t.TempDir(), map[string]string{}
	var packages []string
	for path, text := range pages(t) {
		for i, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			name, source := fmt.Sprintf("%s-block-%d", filepath.Base(path), i+1), block[1]
			if !regexp.MustCompile(`(?m)^package `).MatchString(source) {
				source = fmt.Sprintf(statements, source)
			}
			write(t, filepath.Join(scratch, name), []byte(source))
			replace[filepath.Join(name, "block.go")] = filepath.Join(scratch, name)
			packages = append(packages, "./"+name)
		}
	}
	if len(packages) < 2 {
		t.Fatalf("found only the blocks %q", packages)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	overlayPath := filepath.Join(scratch, "overlay.json")
	write(t, overlayPath, overlay)
	build := exec.CommandContext(t.Context(), "go", append([]string{"build", "-overlay", overlayPath}, packages...)...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
