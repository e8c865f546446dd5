add_library(faulty_vendor MODULE faulty_vendor.c)
