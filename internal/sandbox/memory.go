package sandbox

import (
	"fmt"
	"strconv"
	"strings"
)

// The guest's kernel and agent take about half of the smallest size.
const (
	MinMemory = 64 << 20
	MaxMemory = 1 << 40
)

// ParseMemory reads a size like 256M or 1.5GiB. Its error starts with the size, to follow a flag or a key.
func ParseMemory(arg string) (int64, error) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(arg)), "b"), "i")
	unit := 1.0
	for i, suffix := range []string{"k", "m", "g", "t"} {
		if rest, ok := strings.CutSuffix(number, suffix); ok {
			number, unit = rest, float64(int64(1)<<(10*(i+1)))
			break
		}
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := n * unit; err == nil && size >= MinMemory && size <= MaxMemory {
		return int64(size), nil
	}
	return 0, fmt.Errorf("%.80q is not a size from 64M to 1T; write it like 256M or 2G", arg)
}
