package cluster

// AddSeeds adds addresses to join through, so that a test can choose when two groups meet.
func (c *Cluster) AddSeeds(addrs ...string) {
	c.seeds.add(addrs)
	wake(c.table.changed)
}
