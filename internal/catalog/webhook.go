package catalog

import (
	"bytes"
	"context"
	"crypto/tls"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/riverqueue/river"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"belljar/internal/outward"
	"belljar/internal/store"
	"belljar/internal/vetapi"
)

const (
	webhookQueue = "webhooks"
	// keptDeliveries is for each tenant.
	keptDeliveries = 1000
)

// webhookWaits are the pauses between attempts.
var webhookWaits = [...]time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// webhookJob holds no address and no secret: each attempt reads them, and the hold, afresh.
type webhookJob struct {
	Notification string `json:"notification"`
	// Watch is empty for an alert to the operators.
	Watch string `json:"watch,omitempty"`
}

func (webhookJob) Kind() string { return "webhook.v1" }

func (webhookJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: webhookQueue, MaxAttempts: len(webhookWaits) + 1}
}

type webhookWorker struct {
	river.WorkerDefaults[webhookJob]
	c *Catalog
}

func (c *Catalog) addWebhooks(config *river.Config) {
	river.AddWorker(config.Workers, webhookWorker{c: c})
	config.Queues[webhookQueue] = river.QueueConfig{MaxWorkers: 16}
}

func (w webhookWorker) NextRetry(job *river.Job[webhookJob]) time.Time {
	return w.c.now().Add(webhookWaits[min(max(job.Attempt, 1), len(webhookWaits))-1])
}

func (w webhookWorker) Work(ctx context.Context, job *river.Job[webhookJob]) error {
	p, err := w.c.parcelOf(ctx, job.Args)
	if errors.Is(err, sql.ErrNoRows) || err == nil && p.url == "" {
		return nil // Nobody wants it any more.
	} else if err != nil {
		return err
	}
	d := vetapi.Delivery{Notification: job.Args.Notification, Watch: job.Args.Watch, Attempt: job.Attempt, Date: w.c.now()}
	if d.Status, err = w.c.postWebhook(ctx, p); ctx.Err() != nil {
		return ctx.Err()
	}
	if d.OK = err == nil; !d.OK {
		d.Error = err.Error()
		if d.Status == http.StatusGone {
			err = river.JobCancel(err)
		} else if job.Attempt < job.MaxAttempts {
			d.Retry = w.NextRetry(job)
		}
	}
	return errors.Join(err, w.c.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// The tenant may have been forgotten meanwhile.
		if _, err := tx.ExecContext(ctx, "INSERT INTO deliveries (tenant, body) SELECT tenant, $1 FROM notifications WHERE id = $2",
			store.JSON(d), d.Notification); err != nil {
			return err
		}
		return keepNewest(ctx, tx, "deliveries", p.tenant, keptDeliveries)
	}))
}

// parcel is a notification with its receiver.
type parcel struct {
	vetapi.Notification
	tenant, url, secret string
}

func (c *Catalog) parcelOf(ctx context.Context, job webhookJob) (p parcel, err error) {
	var seq int64
	p.Notification, err = readNotification(keyedRow{c.db.reader.QueryRowContext(ctx, "SELECT n.seq"+fromNotifications+"WHERE n.id = $1", job.Notification), &seq})
	p.Read = false
	if alerts := c.settings.Load().Alerts; err != nil || job.Watch == "" {
		p.url, p.secret = alerts.Webhook, alerts.Secret
		return p, err
	}
	err = c.db.reader.QueryRowContext(ctx, "SELECT tenant, webhook, secret FROM watches WHERE id = $1", job.Watch).Scan(&p.tenant, &p.url, &p.secret)
	return p, err
}

// postWebhook makes one attempt. Its error is for the log, and has nothing of the URL or of the answer's text.
func (c *Catalog) postWebhook(ctx context.Context, p parcel) (status int, err error) {
	settings := c.settings.Load()
	payload := vetapi.Webhook{Version: 1, Type: p.Type, Timestamp: p.Date, Data: p.Notification}
	if settings.URL != "" && p.Tool != "" {
		payload.URL = strings.TrimSuffix(settings.URL, "/") + "/ui/tools/" + p.Tool
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return 0, err
	}
	now, signature := c.now(), ""
	signer, err := webhooks.NewWebhook(p.secret)
	if err == nil {
		signature, err = signer.Sign(p.ID, now, body)
	}
	if err != nil {
		return 0, errors.New("the secret is not valid; it must be whsec_ and then base64")
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.webhookPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("the URL is not valid; write it like https://HOST/PATH")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "belljar")
	request.Header.Set(webhooks.HeaderWebhookID, p.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	client := *settings.Guard.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return 0, c.whyUndelivered(err)
	}
	_ = response.Body.Close()
	switch status = response.StatusCode; status / 100 {
	case 2:
		return status, nil
	case 3:
		return status, errors.New("the receiver redirected, which is never followed; use its final URL")
	}
	return status, fmt.Errorf("the receiver answered %d; it must answer 2xx", status)
}

// whyUndelivered uses words of our own: a client's error quotes the URL, which may be a secret, and what the other end sent.
func (c *Catalog) whyUndelivered(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, outward.ErrRefused):
		return fmt.Errorf("the receiver is refused: %w", outward.ErrRefused)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the receiver did not answer within %s", c.config.webhookPatience)
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the receiver refused the connection")
	case untrusted:
		return errors.New("the receiver's TLS certificate is not trusted")
	}
	return errors.New("the connection failed, or the receiver did not answer in HTTP")
}

// Deliveries lists the attempts to post the caller's notifications, newest first.
func (c *Catalog) Deliveries(ctx context.Context, who Caller, page vetapi.Page) (vetapi.List[vetapi.Delivery], error) {
	return newestFirst(ctx, c.db.reader, page, readJSON[vetapi.Delivery], "seq", "SELECT seq, body FROM deliveries WHERE tenant = $1", who.Tenant)
}
