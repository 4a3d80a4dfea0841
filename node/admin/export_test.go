package admin

// Patterns returns what the server serves, such as "GET /readyz".
func Patterns() []string {
	all := []string{"GET " + readyPath, "GET " + metricsPath}
	for _, rt := range routes() {
		all = append(all, rt.method+" "+root+wildcard.ReplaceAllString(rt.path, "{$1}"))
	}
	return all
}
