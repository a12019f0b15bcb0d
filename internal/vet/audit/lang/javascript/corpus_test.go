package javascript

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// TestCorpus reads every script in the folders that BELLJAR_TEST_JS lists, like PATH.
func TestCorpus(t *testing.T) {
	roots := filepath.SplitList(os.Getenv("BELLJAR_TEST_JS"))
	if len(roots) == 0 {
		t.Skip("BELLJAR_TEST_JS names no folder")
	}
	script := regexp.MustCompile(`\.([cm]?[jt]s|[jt]sx)$`)
	var files, size int
	var spent time.Duration
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || !script.MatchString(path) {
				return err
			}
			src, err := os.ReadFile(path)
			start := time.Now()
			file := Parse(path, src)
			files, size, spent = files+1, size+len(src), spent+time.Since(start)
			checkShape(t, src, file)
			checkPlaces(t, path, src, file)
			if len(file.Gaps) > 0 {
				t.Errorf("%s:%d: %s", path, file.Gaps[0].Line, file.Gaps[0].Why)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%d files, %d MB, in %v", files, size>>20, spent)
}
