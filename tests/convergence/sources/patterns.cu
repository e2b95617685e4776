// flags: -x cuda --cuda-device-only -nogpulib -nogpuinc -fdeclspec --cuda-gpu-arch=sm_90 -Xclang -target-feature -Xclang +ptx80
// flags: -x hip --cuda-device-only -nogpulib -nogpuinc -fdeclspec --offload-arch=gfx90a
// Kernels as textbooks and libraries write them, and their usual slips.
#include "gpu.h"
#define S __syncthreads()
#define TY threadIdx.y
KERNEL ok_matmul(float *a, float *b, float *c, int n) { SHARED float x[16][16], y[16][16]; int r = blockIdx.y*16+TY, q = blockIdx.x*16+T; float s=0; for (int t=0;t<(n+15)/16;t++){ x[TY][T]= r<n&&t*16+T<n ? a[r*n+t*16+T]:0; y[TY][T]= q<n&&t*16+TY<n? b[(t*16+TY)*n+q]:0; S; for(int k=0;k<16;k++) s+=x[TY][k]*y[k][T]; S;} if(r<n&&q<n) c[r*n+q]=s; }
KERNEL bad_matmul(float *a, float *b, float *c, int n) { SHARED float x[16][16], y[16][16]; int r = blockIdx.y*16+TY, q = blockIdx.x*16+T; float s=0; if(r<n&&q<n){ for (int t=0;t<(n+15)/16;t++){ x[TY][T]=a[r*n+t*16+T]; y[TY][T]=b[(t*16+TY)*n+q]; S; for(int k=0;k<16;k++) s+=x[TY][k]*y[k][T]; S;}  c[r*n+q]=s;} }
KERNEL ok_bitonic(int *v) { SHARED int s[256]; s[T]=v[T]; S; for(int k=2;k<=blockDim.x;k*=2) for(int j=k/2;j>0;j/=2){ int x=T^j; if(x>T){ if(((T&k)==0)==(s[T]>s[x])){int t=s[T];s[T]=s[x];s[x]=t;} } S; } v[T]=s[T]; }
KERNEL bad_bitonic(int *v) { SHARED int s[256]; s[T]=v[T]; S; for(int k=2;k<=blockDim.x;k*=2) for(int j=k/2;j>0;j/=2){ int x=T^j; if(x>T){ if(((T&k)==0)==(s[T]>s[x])){int t=s[T];s[T]=s[x];s[x]=t;} S; } } v[T]=s[T]; }
KERNEL ok_blelloch(int *v,int n){ extern SHARED int e[]; int off=1; e[2*T]=v[2*T]; for(int d=n>>1;d>0;d>>=1){ S; if(T<d) e[off*(2*T+2)-1]+=e[off*(2*T+1)-1]; off*=2;} v[T]=e[T]; }
KERNEL ok_segment_by_block(int *ids, int *o){ int seg=ids[blockIdx.x]; if(seg<0) return; S; o[T]=seg; }
KERNEL bad_segment_by_thread(int *ids, int *o){ int seg=ids[GID]; if(seg<0) return; S; o[T]=seg; }
KERNEL ok_shared_bound(int *o){ SHARED int m; if(!T) m=0; S; __atomic_fetch_max(&m,o[T],0); S; for(int i=0;i<m;i++){ o[T]++; S; } }
KERNEL ok_shared_count(int *o){ SHARED int m; if(!T) m=0; S; if(o[T]>1) atomicAdd(&m,1); S; if(m==0) return; o[T]=2; S; }
KERNEL ok_volatile_flag(volatile int *f,int *o){ if(T==0) while(!*f); S; o[T]=1; }
KERNEL ok_all_spin(volatile int *f,int *o){ while(*f<gridDim.x); S; o[T]=1; }
KERNEL bad_goto(int *o,int n){ if(T>=n) goto out; o[T]=1; S; out: o[0]=2; }
KERNEL bad_ternary(int *o,int n){ int k = T<8?2:3; for(int i=0;i<k;i++){ o[i]++; S; } }
KERNEL ok_ternary(int *o,int n){ int k = T<8?n:n; for(int i=0;i<k;i++){ o[i]++; S; } }
KERNEL bad_float(float *o,float r){ float x=T*0.1f; if(x*x<r) S; o[T]=x; }
KERNEL bad_ptr_loop(int *b,int n){ for(int *p=b+T;p<b+n;p+=blockDim.x){ ++*p; S; } }
KERNEL ok_ptr_loop(int *b,int n){ for(int *p=b;p<b+n;p+=blockDim.x){ ++p[T]; S; } }
KERNEL bad_list(int *next,int *o){ for(int i=next[T];i>=0;i=next[i]){ o[i]++; S; } }
KERNEL bad_char(char *s,int *o){ if(s[T]=='a') S; o[T]=1; }
KERNEL bad_double(double *s){ if(s[T]>1e-3) S; s[T]=1; }
KERNEL bad_big(int *o){ if(GID<1000000) { o[GID]=1; S; } }
KERNEL bad_1000(int *o){ if(GID<1000) { o[GID]=1; S; } }
KERNEL ok_1024(int *o){ if(GID<1048576) { o[GID]=1; S; } }
KERNEL bad_mod(int *o,int n){ if(T%n==0) S; o[T]=1; }
KERNEL bad_array(int *o){ int a[4]={0,0,0,0}; a[T&3]=1; if(a[1]) S; o[T]=1; }
KERNEL bad_halo(int *o,int w,int h){ int x=blockIdx.x*14+T-1,y=blockIdx.y*14+TY-1; if(x<0||y<0||x>=w||y>=h) return; S; o[y*w+x]=1; }
KERNEL bad_late_round(int *o,int n){ for(int i=0;i<n;i++){ if(i==20&&T==3) break; o[T]++; S; } }
KERNEL bad_two_args(int *o,int a,int b){ if(a>b&&T<4) S; o[T]=1; }
KERNEL bad_two_args2(int *o,int a,int b){ if(a<b&&T<4) S; o[T]=1; }
KERNEL bad_last_thread(int *o){ if(T!=blockDim.x-1) S; o[T]=1; }
KERNEL bad_block3(int *o){ if(blockIdx.x==3&&T<4) S; o[T]=1; }
KERNEL bad_triangle(int *o){ if(blockIdx.y*16+TY>blockIdx.x*16+T) return; S; o[T]=1; }
KERNEL ok_triangle(int *o){ if(blockIdx.y>blockIdx.x) return; S; o[T+TY*16]=1; }
APART int rec(int n){ if(n==0) return 0; S; return rec(n-1)*3+1; }
KERNEL bad_recursion(int *o){ o[T]=rec(T&3); }
KERNEL ok_recursion(int *o,int n){ o[T]=rec(n); }
struct Guard{ DEVICE ~Guard(){ S; } };
KERNEL bad_dtor(int *o){ if(T<3){ Guard g; o[T]=1; } }
KERNEL ok_dtor(int *o,int n){ Guard g; if(T>=n) return; o[T]=1; }
__attribute__((constant)) int limit;
KERNEL bad_constant(int *o){ if(T<limit) S; o[T]=1; }
KERNEL ok_constant(int *o){ if(blockIdx.x<limit) S; o[T]=1; }
KERNEL ok_rows_per_block(int *o,int rows){ for(int r=blockIdx.x;r<rows;r+=gridDim.x){ for(int j=T;j<1000;j+=blockDim.x) o[j]++; S; } }
KERNEL bad_rows_per_y(int *o,int rows){ for(int r=blockIdx.x*blockDim.y+TY;r<rows;r+=gridDim.x*blockDim.y){ o[r+T]++; S; } }
KERNEL ok_div_size(int *o,int n){ for(int i=T;i<4*blockDim.x;i+=blockDim.x){ o[i]++; S; } }
KERNEL ok_1024_by_size(int *o){ for(int i=T;i<1024;i+=blockDim.x){ o[i]++; S; } }
KERNEL bad_umulhi(int *o){ unsigned h=T*2654435761u; h^=h>>13; if(h&1) S; o[T]=1; }
KERNEL bad_half(_Float16 *o){ if(o[T]>(_Float16)0) S; o[T]=1; }
KERNEL bad_long(long long *o,unsigned long n){ unsigned long i=(unsigned long)blockIdx.x*blockDim.x+T; if(i>=n) return; o[i]++; S; }
KERNEL bad_exp(float *o){ if(__builtin_fabsf(o[T]-o[0])<1e-6f) return; S; o[T]=0; }
KERNEL bad_mandel(int *o,float c){ float z=T*0.01f; int i=0; while(z<4&&i<100){ z=z*z+0.2f; i++; S; } o[T]=i; }
struct V{ float x,y,z,w; };
KERNEL bad_struct_copy(V *v){ V p=v[T]; if(p.w==0) return; S; v[T].x=p.y; }
KERNEL bad_flag_arg(int *o,bool edge){ if(edge&&T>100) return; S; o[T]=1; }
KERNEL bad_flag_arg2(int *o,bool edge){ if(!edge&&T>100) return; S; o[T]=1; }
#ifndef __HIP__
KERNEL ok_mbarrier(int *o){ SHARED long b; if(T==0) asm volatile("mbarrier.init.shared.b64 [%0], 1;"::"l"(&b)); S; if(T==0) asm volatile("mbarrier.arrive.shared.b64 _, [%0];"::"l"(&b)); }
KERNEL ok_membar(int *o){ if(T==0) asm volatile("membar.gl;"); o[T]=1; }
KERNEL ok_producer(int *o,int n){ for(int i=0;i<n;i++) if(T<32){ asm volatile("bar.arrive 1, 64;"); asm volatile("bar.sync 2, 64;"); } else if (T<64){ asm volatile("bar.sync 1, 64;"); asm volatile("bar.arrive 2, 64;"); } }
KERNEL ok_last_warp(int *o){ SHARED int s[256]; s[T]=o[T]; S; for(int k=blockDim.x/2;k>32;k/=2){ if(T<k) s[T]+=s[T+k]; S; } if(T<32){ int v=s[T]+s[T+32]; for(int d=16;d;d/=2) v+=shfl_down(~0u,v,d); if(!T) o[0]=v; } }
KERNEL ok_first16_then_exit(int *o){ if(T<16){ int v=o[T]; for(int d=8;d;d/=2) v+=shfl_down(~0u,v,d); if(!T) o[0]=v; } }
KERNEL ok_subwarp(int *o,int n){ unsigned m=0xFF<<(T&24); int r=GID/8; if(r<n){ int v=o[GID]; for(int d=4;d;d/=2) v+=shfl_down(m,v,d,8); o[r]=v; } S; }
KERNEL bad_subwarp(int *o,int n){ int r=GID/8; if(r<n){ int v=o[GID]; for(int d=4;d;d/=2) v+=shfl_down(~0u,v,d,8); o[r]=v; } S; }
KERNEL bad_mask_1f(int *o){ o[T]=shfl(0x1f,o[T],0); }
KERNEL bad_mask_32(int *o){ syncwarp(32); o[T]=1; }
KERNEL ok_leader_loop(int *o){ unsigned m=ballot(~0u,o[T]>0); while(m){ int l=__builtin_ctz(m); o[T]+=shfl(~0u,o[T],l); m&=m-1; } S; }
KERNEL ok_aggregated(int *o,int *c){ if(o[T]>0){ unsigned m=__nvvm_activemask(); int l=__builtin_ctz(m), r; if(lane_id()==l) r=atomicAdd(c,__builtin_popcount(m)); o[T]=shfl(m,r,l);} S; }
KERNEL bad_warpid(int *o){ if(__nvvm_read_ptx_sreg_warpid()==0) S; o[T]=1; }
KERNEL ok_shfl_uniform_warp(int *o){ int w=shfl(~0u,T/32,0); if(w==0) o[T]=shfl_xor(~0u,o[T],1); S; }
KERNEL bad_shfl_uniform_warp(int *o){ int w=shfl(~0u,T/32,0); if(w==0) S; o[T]=1; }
#endif
