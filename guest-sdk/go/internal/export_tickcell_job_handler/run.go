// Package export_tickcell_job_handler is where the generated export looks for the job.
package export_tickcell_job_handler

import (
	handler "tickcell/internal/bindings/tickcell_job_handler"
	wit "tickcell/internal/wit/types"
)

// Ending is a run's result, or its failure.
type Ending = wit.Result[wit.Option[handler.Value], handler.Failure]

// Run is set by the package tickcell.
var Run func() Ending
