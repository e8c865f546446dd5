// Each step hands the same generated code to the driver again. SIZE: its instructions.
#include <cuda.h>
#include <dlfcn.h>
#include <string>

// Found at run time, so that the program starts where there is no driver.
#define DRIVER(name)                                                                               \
    reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

struct CompileInLoop {
    static constexpr int DEFAULT_SIZE = 2000;
    int size;
    float *cells = on_device(CELLS * sizeof(float));
    std::string code = generate(size);
    CUfunction kept = nullptr;

    static std::string generate(int instructions)
    {
        std::string code = ".version 7.0\n.target sm_75\n.address_size 64\n"
                           ".entry square(.param .u64 cell) {\n.reg .u64 at;\n.reg .f32 x;\n"
                           "ld.param.u64 at, [cell];\nld.f32 x, [at];\n";
        for (int i = 0; i < instructions; i++)
            code += "fma.rn.f32 x, x, x, 0.125;\n";
        return code + "st.f32 [at], x;\nret;\n}\n";
    }

    CUfunction load()
    {
        CUmodule module;
        CUfunction kernel;
        check(cudaError_t(DRIVER(cuModuleLoadData)(&module, code.c_str()))); // fault
        check(cudaError_t(DRIVER(cuModuleGetFunction)(&kernel, module, "square")));
        return kernel;
    }

    void launch(CUfunction kernel)
    {
        void *arguments[] = {&cells};
        check(cudaError_t(DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)));
        work_on_device(cells, 100);
    }

    void slow(int)
    {
        launch(load());
    }

    void fixed(int)
    {
        if (!kept)
            kept = load();
        launch(kept);
    }
};
