package risk

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// toolOf reads "name; description; parameters".
func toolOf(text string) Tool {
	parts := strings.Split(text+"; ; ", "; ")
	return Tool{Name: parts[0], Description: parts[1], Parameters: strings.Fields(parts[2])}
}

var examples = map[string][]string{
	"read": {
		"list_dir; List a folder.", "read_file; Return a file's text.", "get_release", "list_deleted_items", "release_list",
		"acme.getHTTPStatus", "acme-issues-search", "release_notes; Returns the notes of a release.", "git_diff",
		"get_comments; Get comments and posts.", "get_report; Generates a report.", "weather; This tool returns the forecast.",
		"query; Run a read-only SQL query.; sql", "get_command_output; ; command", "get_run", "trash_list; List what is in the bin.",
	},
	"write": {
		"fork; Create a copy of a running box.", "hibernate; Put a box to sleep.", "frobnicate", "", "create_release", "issueCreate",
		"get_or_create_user", "add_list_member", "search_missing; Trigger a download.", "run_report", "git_commit",
		"create_query; Create a saved SQL query.", "list_create",
	},
	"destructive": {
		"release; Destroy a box and everything in it.", "delete_checkpoint", "exec; Run any shell command in a box.", "bash",
		"ACME_ITEM_REMOVE", "write_file", "find_and_replace", "pages; Create, update or delete a page.", "execute_sql",
		"query; Run a query.; sql", "do; ; command", "browser_evaluate; Evaluate JavaScript on the page.", "clear_list", "list_delete",
		"get_item; Permanently deletes the item.", "tidy; [beta] Removes old rows.",
	},
}

func TestClassByWords(t *testing.T) {
	for want, tools := range examples {
		for _, text := range tools {
			if got, why := Class(toolOf(text)); got != want {
				t.Errorf("%q is %s, since %s; want %s", text, got, why, want)
			}
		}
	}
}

func TestAnnotationsAndObservations(t *testing.T) {
	yes, no := new(true), new(false)
	for _, c := range []struct {
		tool     Tool
		want     string
		mismatch bool
	}{
		{Tool{Name: "frobnicate", ReadOnly: yes}, "read", false},
		{Tool{Name: "generate_chart", ReadOnly: yes}, "read", false},
		{Tool{Name: "execute_sql", ReadOnly: yes}, "read", false},
		{Tool{Name: "get_item", ReadOnly: yes, Destructive: yes}, "read", false},
		{Tool{Name: "get_item", ReadOnly: no}, "write", false},
		{Tool{Name: "get_item", ReadOnly: yes, Wrote: true}, "write", false},
		{Tool{Name: "get_item", ReadOnly: yes, Removed: true}, "destructive", false},
		{Tool{Name: "set_item", Destructive: yes}, "destructive", false},
		{Tool{Name: "delete_item", Destructive: no}, "destructive", false},
		{Tool{Name: "delete_item", ReadOnly: yes}, "destructive", true},
		{Tool{Name: "run_command", ReadOnly: yes}, "destructive", true},
		{Tool{Name: "note", Description: "Saves a note.", ReadOnly: yes}, "write", true},
	} {
		got, why := Class(c.tool)
		if _, mismatch := Mismatch(c.tool); got != c.want || mismatch != c.mismatch {
			t.Errorf("%s is %s, since %s, mismatch %v; want %s, %v", c.tool.Name, got, why, mismatch, c.want, c.mismatch)
		}
	}
}

func TestVendorAndCaseStyleDoNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Fields(rapid.SampledFrom([]string{"get release", "item delete", "create page", "run command", "list deleted items"}).Draw(t, "name"))
		want, _ := Class(Tool{Name: strings.Join(words, "_")})
		words = append([]string{rapid.StringMatching(`zq[a-z]{1,6}`).Draw(t, "vendor")}, words...)
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
		name := strings.Join(words, rapid.SampledFrom([]string{"", "_", "-", ".", "__", " "}).Draw(t, "separator"))
		if got, why := Class(Tool{Name: name}); got != want {
			t.Fatalf("%s is %s, since %s; want %s", name, got, why, want)
		}
	})
}

func FuzzClass(f *testing.F) {
	for _, tools := range examples {
		for _, text := range tools {
			f.Add(text, false)
		}
	}
	f.Fuzz(func(t *testing.T, text string, readOnly bool) {
		tool := toolOf(text)
		tool.ReadOnly = &readOnly
		risk, why := Class(tool)
		if _, mismatch := Mismatch(tool); why == "" || risk == "read" && (mismatch || !readOnly) {
			t.Errorf("%q is %s, since %q", text, risk, why)
		}
		tool.Wrote = true
		if risk, _ := Class(tool); risk == "read" {
			t.Errorf("%q wrote, and is classed as read", text)
		}
	})
}
