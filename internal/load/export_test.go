package load

// Small inputs are to span several bursts.
func init() { chunkRows = 32 }
