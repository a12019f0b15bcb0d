package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/vet/source"
	"belljar/internal/vetapi"
)

const longestQuery = 200

// searchCursor is where a tool stands among a search's results.
type searchCursor struct {
	stage int
	place int64
}

func (s searchCursor) String() string { return fmt.Sprintf("%d-%d", s.stage, s.place) }

func parseSearchCursor(after string) (at searchCursor, err error) {
	if after == "" {
		return at, nil
	}
	if _, err := fmt.Sscanf(after, "%d-%d", &at.stage, &at.place); err != nil || at.stage < 0 || at.String() != after {
		return at, badCursor()
	}
	return at, nil
}

func checkSearch(s vetapi.Search) error {
	switch {
	case utf8.RuneCountInString(s.Query) > longestQuery:
		return api.Errorf(api.Invalid, "the search is longer than %d characters; use fewer words", longestQuery)
	case !slices.Contains([]string{"", "pass", "review", "block"}, s.Verdict):
		return api.Errorf(api.Invalid, "there is no such verdict; give pass, review or block")
	case !slices.Contains([]string{"", "A", "B", "C", "D", "F"}, s.Grade):
		return api.Errorf(api.Invalid, "there is no such grade; give A, B, C, D or F")
	case s.Kind != "" && !slices.Contains(source.PublicKinds(), s.Kind):
		return api.Errorf(api.Invalid, "there is no such kind; give one of %s", strings.Join(source.PublicKinds(), ", "))
	}
	return nil
}

// Search finds tools: first those whose name is the query, then the most used.
func (c *Catalog) Search(ctx context.Context, who Caller, s vetapi.Search) (list vetapi.List[vetapi.Tool], err error) {
	if err := checkSearch(s); err != nil {
		return list, err
	}
	limit, err := pageLimit(s.Page)
	if err != nil {
		return list, err
	}
	from, err := parseSearchCursor(s.After)
	if err != nil {
		return list, err
	}
	list.Items = []vetapi.Tool{}
	var cursors []searchCursor
	for stages := matchStages(c.db.index.syntax(), who, s); from.stage < len(stages) && len(cursors) <= limit; from = (searchCursor{stage: from.stage + 1}) {
		query, args := c.db.index.matches(stages[from.stage], from.place, limit+1-len(cursors))
		tools, err := store.Rows(ctx, c.db.reader, func(row store.Row) (vetapi.Tool, error) {
			cursors = append(cursors, from)
			return c.readTool(who, keyedRow{row, &cursors[len(cursors)-1].place})
		}, query, args...)
		if err != nil {
			return list, err
		}
		list.Items = append(list.Items, tools...)
	}
	if len(cursors) > limit {
		list.Items, list.Next = list.Items[:limit], cursors[limit-1].String()
	}
	return list, nil
}
