// A tool library that only keeps the runtime's API table, which is the one way to its intercept queue.

extern "C" {

void* hsa_api_table = nullptr;

bool OnLoad(void* table) {  // NOLINT(readability-identifier-naming)
  hsa_api_table = table;
  return true;
}
}
