package sqldb

// checkUnused has nothing to do: Windows refuses to rename a database that is open.
func checkUnused(string) error { return nil }
