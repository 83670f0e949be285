package timeline_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/quorumlock/quorumlock/simulate/scenario"
	"github.com/quorumlock/quorumlock/simulate/timeline"
)

func ExampleHTML() {
	pause, err := scenario.Find("pause")
	if err != nil {
		log.Fatal(err)
	}
	played, err := scenario.Play(context.Background(), []scenario.Scenario{pause}, scenario.Defaults())
	if err != nil {
		log.Fatal(err)
	}
	var page strings.Builder // or a file
	if err := timeline.HTML(&page, timeline.Figure{Comparison: played[0], Featured: pause.Featured}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "Alice was paused"))
	// Output: true
}
