// The source of a pass that only precompiles the prelude.
