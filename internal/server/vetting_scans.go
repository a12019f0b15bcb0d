package server

import (
	"context"
	"encoding/json"
	"time"

	"belljar/internal/catalog"
	"belljar/internal/show"
	"belljar/internal/vetapi"
)

// signedScan carries a scan's report in the encoding that was signed, which huma's is not.
type signedScan struct {
	ID      string          `json:"id"`
	Target  string          `json:"target"`
	Tool    string          `json:"tool,omitempty" doc:"Its id in the catalogue. A private scan has none"`
	Created time.Time       `json:"created"`
	Run     vetapi.Run      `json:"run"`
	Review  vetapi.Review   `json:"review"`
	Report  json.RawMessage `json:"report" doc:"The signed report: the static result until the run completes, and null while the grade is held back"`
}

func signed(scan vetapi.Scan, err error) (signedScan, error) {
	if err != nil {
		return signedScan{}, err
	}
	data, err := show.JSON(scan.Report)
	return signedScan{scan.ID, scan.Target, scan.Tool, scan.Created, scan.Run, scan.Review, data}, err
}

func (s *Server) scanRoutes() {
	handleVet(s, route{anyTenant, "POST /scans", "scan", "Read a target now, and queue its run"},
		func(ctx context.Context, who catalog.Caller, in *struct {
			vetapi.ScanOptions
			Body vetapi.ScanRequest
		}) (signedScan, error) {
			if err := s.allowScan(who); err != nil {
				return signedScan{}, err
			}
			callOf(ctx).waits()
			return signed(s.catalog.Scan(ctx, who, in.Body, in.ScanOptions))
		})
	handleVet(s, route{anyTenant, "POST /scans/upload", "scanUpload", "Scan an archive, privately"},
		func(ctx context.Context, who catalog.Caller, in *struct {
			vetapi.ScanOptions
			Name  string   `query:"name" required:"true" maxLength:"255" doc:"The archive's file name. NAME.folder.tgz is vetted as the folder NAME"`
			Args  []string `query:"arg,explode" maxItems:"64" doc:"The server's own arguments"`
			Quick bool     `query:"quick" doc:"Leave out the deeper probes"`
		}) (signedScan, error) {
			if err := s.allowScan(who); err != nil {
				return signedScan{}, err
			}
			callOf(ctx).waits()
			return signed(s.catalog.Upload(ctx, who, in.Name, rawBody(ctx), vetapi.ScanRequest{Args: in.Args, Quick: in.Quick}, in.ScanOptions))
		}, takes("application/octet-stream"))
	handleVet(s, route{anyTenant, "GET /scans/{id}", "getScan", "Read a scan, or wait for its run to move on"},
		func(ctx context.Context, who catalog.Caller, in *struct {
			ByID
			Wait float64 `query:"wait" minimum:"0" maximum:"60" doc:"The most seconds to wait for a change"`
		}) (signedScan, error) {
			callOf(ctx).waits()
			return signed(s.catalog.GetScan(ctx, who, in.ID, time.Duration(in.Wait*float64(time.Second))))
		})
	handleVet(s, route{anyTenant, "GET /verdict", "verdict", "Look a target up in the catalogue, without fetching it"},
		func(ctx context.Context, who catalog.Caller, in *struct {
			Target string `query:"target" required:"true" maxLength:"2000"`
		}) (vetapi.Verdict, error) {
			return s.catalog.Verdict(ctx, who, in.Target)
		})
}
