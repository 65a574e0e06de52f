-- One row per thread that works while another waits for it, as PyTorch's autograd thread does.
CREATE TABLE contract.helper_threads (line_id INTEGER, main_line_id INTEGER);
