//go:build race

package cluster

const defaultSchedules = 100
