// The `tflite-micro` package has no headers. These declarations match what its library exports, so that
// a generated planner can be compiled here and run on the real runtime.
#pragma once
#include <stddef.h>

namespace tflite {
struct Model;

struct PythonOpsResolver {
  PythonOpsResolver();
  alignas(16) char room[1 << 16];
};

namespace micro {
enum TfLiteStatus { kTfLiteOk, kTfLiteError };
class MicroOpResolver;
class MicroResourceVariables;
class MicroProfilerInterface;

struct MicroMemoryPlanner {
  virtual ~MicroMemoryPlanner() {}
  virtual TfLiteStatus AddBuffer(int, int, int) = 0;
  virtual TfLiteStatus AddBuffer(int, int, int, int) = 0;
  virtual size_t GetMaximumMemorySize() = 0;
  virtual int GetBufferCount() = 0;
  virtual TfLiteStatus GetOffsetForBuffer(int, int *) = 0;
  virtual TfLiteStatus Init(unsigned char *, int) = 0;
  virtual bool preserves_all_tensors() const = 0;
  virtual void PrintMemoryPlan() = 0;
};

struct GreedyMemoryPlanner : MicroMemoryPlanner {
  GreedyMemoryPlanner();
  ~GreedyMemoryPlanner() override;
  TfLiteStatus AddBuffer(int, int, int) override;
  TfLiteStatus AddBuffer(int, int, int, int) override;
  size_t GetMaximumMemorySize() override;
  int GetBufferCount() override;
  TfLiteStatus GetOffsetForBuffer(int, int *) override;
  TfLiteStatus Init(unsigned char *, int) override;
  bool preserves_all_tensors() const override;
  void PrintMemoryPlan() override;
  char room[256];
};

struct MicroAllocator {
  static MicroAllocator *Create(unsigned char *, size_t, MicroMemoryPlanner *);
};

struct MicroInterpreter {
  MicroInterpreter(const Model *, const MicroOpResolver &, MicroAllocator *, MicroResourceVariables *,
                   MicroProfilerInterface *);
  TfLiteStatus AllocateTensors();
  TfLiteStatus Invoke();
  alignas(16) char room[1 << 12];
};
}  // namespace micro
}  // namespace tflite
