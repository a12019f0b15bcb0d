package headroom

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestAChildYieldsAndWeDoNot(t *testing.T) {
	child := exec.Command("cat")
	input, _ := child.StdinPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer child.Wait()
	defer input.Close()
	score := func(process string) int {
		data, _ := os.ReadFile("/proc/" + process + "/oom_score_adj")
		n, _ := strconv.Atoi(strings.TrimSpace(string(data)))
		return n
	}
	id, before := strconv.Itoa(child.Process.Pid), score("self")
	if Yield(id); score("self") != before || score(id) < max(yielding, min(before+yielding, 1000)) {
		t.Errorf("we went from %d to %d, and the child to %d", before, score("self"), score(id))
	}
}
