package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/preroll-dev/preroll/internal/app/apiclient"
)

// tokenVariable keeps the token out of the list of processes.
const tokenVariable = "PREROLL_TOKEN"

// remoteFlags name a preroll server to ask.
type remoteFlags struct{ apiclient.ClientConfig }

func (f *remoteFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.URL, "server", "", "the `URL` of a preroll server to ask, in place of the cluster")
	flags.StringVar(&f.TokenFile, "server-token-file", "", "the `FILE` with the server's bearer token (default $"+tokenVariable+")")
	flags.StringVar(&f.CAFile, "server-ca-file", "", "the `FILE` with the CA that signed the server's certificate")
}

func (f *remoteFlags) client() (*apiclient.Client, error) {
	config := f.ClientConfig
	config.Token = os.Getenv(tokenVariable)
	return apiclient.NewClient(config)
}
