package headroom

import (
	"os"
	"strconv"
	"strings"
)

// yielding puts a process before any other that holds less than half of the memory.
const yielding = 500

// Yield has the kernel kill a process, or the children that it starts from now on, before us when
// memory runs out. A sandbox's memory is spread over several processes, so the server could look largest.
// The process is "self" or an id. Anyone may raise the score; where that fails, the kernel chooses by size.
func Yield(process string) {
	file := "/proc/" + process + "/oom_score_adj"
	data, _ := os.ReadFile(file)
	if score, err := strconv.Atoi(strings.TrimSpace(string(data))); err == nil {
		_ = os.WriteFile(file, []byte(strconv.Itoa(min(max(score, 0)+yielding, 1000))), 0)
	}
}
