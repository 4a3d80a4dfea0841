module github.com/rove-agents/rove/internal/tools

go 1.26.8
