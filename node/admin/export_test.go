package admin

import "time"

// SetStreamPatience changes how soon a stream that is not read is cut off.
func (s *Server) SetStreamPatience(d time.Duration) { s.streams.patience.Store(int64(d)) }

// Patterns returns what the server serves, such as "GET /readyz".
func Patterns() []string {
	all := []string{"GET " + readyPath, "GET " + healthPath, "GET " + metricsPath}
	for _, rt := range routes() {
		all = append(all, rt.method+" "+root+wildcard.ReplaceAllString(rt.path, "{$1}"))
	}
	return all
}
