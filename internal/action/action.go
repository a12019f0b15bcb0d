// Package action is the GitHub Action, but for the vetting itself: its inputs, the gates that fail a
// job, and all that it tells the runner and the pull request. A target's text stays text in each.
package action

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"belljar/internal/show"
	"belljar/report"
)

// Publish tells of some results, of which there is at least one, and returns the step's exit code.
func (r Runner) Publish(ctx context.Context, in Inputs, results []Result) (code int) {
	var failures, warnings []string
	for _, result := range results {
		c, remark := r.log(in, result)
		if c != 0 {
			failures = append(failures, remark)
		} else if remark != "" {
			warnings = append(warnings, remark)
		}
		if c != 0 && code != failed {
			code = c
		}
	}
	r.annotate("error", failures)
	r.annotate("warning", warnings)
	outputs := summarise(results)
	lost := errors.Join(r.writeFiles(in.SARIF, results, outputs), r.setOutputs(outputs))
	if err := r.appendTo("GITHUB_STEP_SUMMARY", in.markdown(results, maxSummary)); err != nil {
		r.warn(err.Error())
	}
	if in.Comment {
		url, err := r.comment(ctx, in, results)
		if err != nil {
			r.warn(fmt.Sprintf("The comment was not written, and an earlier one may be out of date: %v. The job's summary has the result.", err))
		}
		lost = errors.Join(lost, r.setOutputs(map[string]string{"comment_url": url}))
	}
	if lost != nil {
		r.Fail(lost.Error())
		if code == 0 {
			code = couldNot
		}
	}
	return code
}

// log returns a result's exit code, and what its annotation should say, or "".
func (r Runner) log(in Inputs, result Result) (code int, remark string) {
	r.say("Belljar: " + result.name() + ": " + result.headline())
	r.say(result.sandbox())
	if result.View != nil {
		r.Quote("Report", result.View.Terminal(show.Screen{}))
	}
	code, why := in.judge(result)
	switch {
	case code != 0:
		remark = result.name() + ": " + why
	case result.View.Remaining != report.Pass || result.behavioral() == caught:
		remark = result.name() + ": " + result.headline() + ". " + result.sandbox()
	case result.behavioral() != nothingHigh && !in.StaticOnly:
		remark = result.name() + " was not examined in full, so this is not a clean result. " + result.sandbox()
	}
	return code, remark
}

// comment returns the comment's address, or "" if the job is about no pull request.
func (r Runner) comment(ctx context.Context, in Inputs, results []Result) (string, error) {
	pull, err := r.pullRequest()
	if pull == 0 {
		return "", err
	}
	g := github{r.Getenv("GITHUB_API_URL"), r.Getenv("GITHUB_REPOSITORY"), in.GitHubToken}
	if g.api == "" || g.repository == "" || g.token == "" {
		return "", errors.New("it needs github_token, $GITHUB_API_URL and $GITHUB_REPOSITORY")
	}
	author := in.CommentAuthor
	if author == "" {
		if author, err = g.login(ctx); err != nil {
			return "", err
		}
	}
	id, err := g.find(ctx, pull, author, marker(in.CommentKey))
	if err != nil {
		return "", err
	}
	written, err := g.write(ctx, pull, id, marker(in.CommentKey)+"\n\n"+in.markdown(results, maxComment))
	if err == nil && !strings.EqualFold(written.User.Login, author) {
		r.warn(fmt.Sprintf("The next run will not find this comment to update it; set comment_author to %s.", written.User.Login))
	}
	return written.URL, err
}
