package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"belljar/internal/bounded"
	"belljar/internal/outward"
	"belljar/internal/retry"
	"belljar/internal/text"
)

const (
	// actionsBot writes the comments of a workflow's own token.
	actionsBot = "github-actions[bot]"
	// maxPages of 100 are more comments than GitHub lets a pull request have.
	maxPages = 50
	// maxAnswer holds a page of the longest comments.
	maxAnswer = 64 << 20
)

// github is as much of the REST API as one comment needs.
type github struct{ api, repository, token string }

type comment struct {
	ID   int64
	Body string
	URL  string `json:"html_url"`
	User struct{ Login string }
}

// refusal is an answer that is no success.
type refusal struct {
	status  int
	message string
	limited bool
}

func (r refusal) Error() string {
	advice := ""
	switch {
	case r.limited:
		advice = "; this is a rate limit, so run the job again later"
	case retry.Passing(r.status):
		advice = "; run the job again later"
	case r.status == http.StatusUnauthorized:
		advice = "; check github_token"
	case r.status == http.StatusForbidden || r.status == http.StatusNotFound:
		advice = "; the token needs `pull-requests: write`, which a fork's pull request does not get"
	}
	return fmt.Sprintf("GitHub answered %d (%s)%s", r.status, text.Cut(r.message, 200), advice)
}

func refused(err error, status int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == status && !r.limited
}

// login is whose token it is. An app's token may not ask, and is then taken for the workflow's own.
func (g github) login(ctx context.Context) (string, error) {
	var user struct{ Login string }
	_, err := g.call(ctx, http.MethodGet, "/user", nil, &user)
	if refused(err, http.StatusForbidden) {
		return actionsBot, nil
	}
	return user.Login, err
}

// find returns the id of the author's first comment that starts with marker, or 0. Anyone can copy a marker.
func (g github) find(ctx context.Context, pull int, author, marker string) (int64, error) {
	// The pages are counted here, so that the token goes to no address that an answer names.
	for page := 1; page <= maxPages; page++ {
		var comments []comment
		header, err := g.call(ctx, http.MethodGet, fmt.Sprintf("/repos/%s/issues/%d/comments?per_page=100&page=%d", g.repository, pull, page), nil, &comments)
		if err != nil {
			return 0, err
		}
		for _, c := range comments {
			if strings.EqualFold(c.User.Login, author) && strings.HasPrefix(c.Body, marker) {
				return c.ID, nil
			}
		}
		if !strings.Contains(header.Get("Link"), `rel="next"`) {
			return 0, nil
		}
	}
	return 0, fmt.Errorf("the pull request has more than %d pages of comments", maxPages)
}

// write updates a comment, or makes one if id is 0 or it has been deleted meanwhile.
func (g github) write(ctx context.Context, pull int, id int64, markdown string) (written comment, err error) {
	body, _ := json.Marshal(map[string]string{"body": markdown})
	if id != 0 {
		_, err = g.call(ctx, http.MethodPatch, fmt.Sprintf("/repos/%s/issues/comments/%d", g.repository, id), body, &written)
		if !refused(err, http.StatusNotFound) {
			return written, err
		}
	}
	_, err = g.call(ctx, http.MethodPost, fmt.Sprintf("/repos/%s/issues/%d/comments", g.repository, pull), body, &written)
	return written, err
}

// call waits out a rate limit that names a short wait; GitHub forbids an early try of one that names none.
// After a fault it repeats all but a POST, which may have made its comment.
func (g github) call(ctx context.Context, method, path string, body []byte, into any) (http.Header, error) {
	for tries := retry.Default(); ; {
		header, err := g.send(ctx, method, path, body, into)
		asked, named := retry.After(header)
		again := named
		if r, _ := errors.AsType[refusal](err); !r.limited {
			again = method != http.MethodPost && (retry.Passing(r.status) || retry.Broken(err))
		}
		if !again || !tries.Again(ctx, asked) {
			return header, err
		}
	}
}

func (g github) send(ctx context.Context, method, path string, body []byte, into any) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(g.api, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Authorization", "Bearer "+g.token)
	request.Header.Set("User-Agent", "belljar")
	request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := (&http.Client{CheckRedirect: outward.CheckRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, header := json.NewDecoder(bounded.JSON(io.LimitReader(response.Body, maxAnswer))), response.Header
	if response.StatusCode/100 == 2 {
		if err := answer.Decode(into); err != nil {
			return header, fmt.Errorf("cannot read GitHub's answer: %w", err)
		}
		return header, nil
	}
	problem := struct{ Message string }{http.StatusText(response.StatusCode)}
	_ = answer.Decode(&problem) // A proxy's error is not JSON.
	limited := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusForbidden &&
		(header.Get("X-RateLimit-Remaining") == "0" || header.Get("Retry-After") != "" || strings.Contains(problem.Message, "rate limit"))
	return header, refusal{response.StatusCode, problem.Message, limited}
}
