# Shortcuts for the commands that CONTRIBUTING.md explains.
IMAGE ?= preroll
TAG ?= dev

.PHONY: build install test generate lint ci archives image

build:
	go build -o bin/preroll ./cmd/preroll

install:
	go install ./cmd/preroll

test:
	go test -timeout 40m ./...

generate:
	go generate ./...

lint:
	.ci/lint

ci:
	.ci/run

archives:
	goreleaser release --snapshot --clean

image:
	docker build --build-arg VERSION=$(TAG) -t $(IMAGE):$(TAG) .
