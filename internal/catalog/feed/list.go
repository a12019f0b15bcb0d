package feed

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"belljar/internal/outward"
	"belljar/internal/text"
	"belljar/internal/vetapi"
)

const maxListBytes = 64 << 20

// ReadList takes a file or a URL.
func ReadList(ctx context.Context, path string, guard outward.Guard) ([]byte, error) {
	if strings.Contains(path, "://") {
		return download(ctx, path, guard, maxListBytes)
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxListBytes {
		return nil, fmt.Errorf("it is not a file of at most %d MiB; name one, or split it", maxListBytes>>20)
	}
	return os.ReadFile(path)
}

// ParseList reads a target and an optional count from each line, and returns the numbers of the lines
// that it cannot use. A list with no counts is in order of use, and counts down to 1.
func ParseList(data []byte) (listings []vetapi.Listing, skipped []int) {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' || r == '"' || r == '\ufeff' }
	places, counted := map[string]int{}, false
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.Decode(data)), "\n") {
		line = strings.TrimLeftFunc(line, isGap)
		if line == "" || line[0] == '#' {
			continue
		}
		end := strings.IndexFunc(line+" ", isGap)
		target, ok := listable(line[:end])
		count := strings.TrimLeftFunc(line[end:], isGap)
		var uses int64
		if ok && count != "" && count[0] != '#' {
			uses, ok = parseCount(count, strings.HasSuffix(strings.TrimSuffix(line, count), ","))
			counted = counted || ok
		}
		if !ok {
			skipped = append(skipped, i+1)
			continue
		}
		if at, seen := places[target]; seen {
			listings[at].Uses = max(listings[at].Uses, uses)
		} else {
			places[target] = len(listings)
			listings = append(listings, vetapi.Listing{Target: target, Uses: uses})
		}
	}
	for i := 0; i < len(listings) && !counted; i++ {
		listings[i].Uses = int64(len(listings) - i)
	}
	return listings, skipped
}

var countPattern = sync.OnceValue(func() *regexp.Regexp {
	const grouped, exponent = `[1-9]\d{0,2}(?:[,.'’_\p{Zs}]\d{3})+`, `\d(?:[.,]\d+)?[eE]\+?\d\d?`
	return regexp.MustCompile(`^(?:(` + exponent + `)|(` + grouped + `|\d+)(?:[.,]0{1,2})?)\p{Zs}*(?:$|["\t;,#])`)
})

// parseCount reads a whole number as people and spreadsheets write it, and ignores the columns after it.
// It refuses 120,345 straight after a comma, where that may be one column or two.
func parseCount(s string, afterComma bool) (count int64, ok bool) {
	match := countPattern().FindStringSubmatch(norm.NFKC.String(s))
	if match == nil || afterComma && strings.Contains(match[2], ",") {
		return 0, false
	}
	if match[1] != "" {
		f, err := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
		return int64(f), err == nil && f < 1<<63
	}
	digits := strings.FieldsFunc(match[2], func(r rune) bool { return !unicode.IsDigit(r) })
	count, err := strconv.ParseInt(strings.Join(digits, ""), 10, 64)
	return count, err == nil
}
