// Runs a model with the runtime's greedy and with the planner of `plan.h`, and prints both heads and whether
// the planned tensor at the position `output` ends the same. The first planned tensor is the input.
#include <stdio.h>
#include <string.h>

#include <vector>

#include "plan.h"

using namespace tflite::micro;

alignas(64) static unsigned char arena[1 << 20];

static std::vector<unsigned char> run(const unsigned char *file, MicroMemoryPlanner &planner, int output, int bytes) {
  static tflite::PythonOpsResolver resolver;
  const auto *model = reinterpret_cast<const tflite::Model *>(file + *reinterpret_cast<const uint32_t *>(file));
  MicroAllocator *allocator = MicroAllocator::Create(arena, sizeof arena, &planner);
  MicroInterpreter interpreter(model, reinterpret_cast<MicroOpResolver &>(resolver), allocator, nullptr, nullptr);
  int from, to;
  if (interpreter.AllocateTensors() || planner.GetOffsetForBuffer(0, &from) || planner.GetOffsetForBuffer(output, &to)) {
    printf("refused ");
    return {};
  }
  // The planner's own memory is in the head, so it is asked before the head is written.
  const size_t head = planner.GetMaximumMemorySize();
  printf("%zu ", head);
  // As floats, these bytes are small numbers.
  for (size_t i = from; i < head; ++i) arena[i] = (i - from) * 7 % 61;
  return interpreter.Invoke() ? std::vector<unsigned char>() : std::vector<unsigned char>(arena + to, arena + to + bytes);
}

extern "C" void compare(const unsigned char *file, int output, int output_bytes) {
  GreedyMemoryPlanner greedy;
  tileplan_model_planner planner;
  const std::vector<unsigned char> expected = run(file, greedy, output, output_bytes);
  printf("%s", !expected.empty() && run(file, planner, output, output_bytes) == expected ? "same" : "different");
  fflush(stdout);
}
