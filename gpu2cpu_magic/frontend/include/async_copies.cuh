// cuda_pipeline.h: asynchronous copies. Here a copy is made at once, so a commit and a wait have nothing to do.
// The checker knows these functions by name, and holds a copy to be on its way until its wait.

// Every store of every asynchronous copy is made by one of these two.
template <class T> __device__ void __copy_async(T *to, const T *from) { *to = *from; }
template <class T> __device__ void __clear_async(T *to) { *to = T(); }

__device__ void __pipeline_commit() {}
__device__ void __pipeline_wait_prior(size_t newest_groups) {}

// Copies one word, whose last `zeros` bytes are cleared instead. Those are not read from the source.
template <class Word> __device__ void __copy_word_async(void *to, const void *from, size_t zeros) {
    if (zeros == 0) {
        __copy_async((Word *)to, (const Word *)from);
    } else if (zeros >= sizeof(Word)) {
        __clear_async((Word *)to);
    } else {
        for (unsigned i = 0; i < sizeof(Word); i++) {
            if (i < sizeof(Word) - (unsigned)zeros) __copy_async((char *)to + i, (const char *)from + i);
            else __clear_async((char *)to + i);
        }
    }
}

__device__ void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
    if (bytes == 4) __copy_word_async<unsigned>(to, from, zeros);
    else if (bytes == 8) __copy_word_async<uint2>(to, from, zeros);
    else if (bytes == 16) __copy_word_async<uint4>(to, from, zeros);
    else __ir_trap("__pipeline_memcpy_async can copy only 4, 8 or 16 bytes");
}
