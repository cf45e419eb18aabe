-- Schema version 2.

-- Why a cell was skipped or failed, as names that code can test; `reason` keeps the sentence. All
-- four are null in a cell that has no fault, and in the rows of version 1. For those rows, the
-- program works them out from `reason`.
ALTER TABLE cells ADD COLUMN fault_end TEXT;
ALTER TABLE cells ADD COLUMN fault_phase TEXT;
ALTER TABLE cells ADD COLUMN fault_code TEXT;
ALTER TABLE cells ADD COLUMN fault_peer_code TEXT;
