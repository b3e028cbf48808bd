//go:build !purego

#include "textflag.h"

// func narrow(dst, src []byte, bigEndian bool) (n int)
// It needs only SSE2, which every amd64 processor has.
TEXT ·narrow(SB), NOSPLIT, $0-64
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), CX
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), DX
	MOVBLZX bigEndian+48(FP), R8
	SHRQ    $1, DX
	CMPQ    DX, CX
	CMOVQLT DX, CX
	SUBQ    $16, CX // where the last whole step starts
	XORL    AX, AX
	PCMPEQB X7, X7
	PSRLW   $8, X7  // 0x00FF in each character
	PXOR    X6, X6

step:
	CMPQ  AX, CX
	JGT   done
	MOVOU (SI)(AX*2), X0
	MOVOU 16(SI)(AX*2), X1

	// X0 takes each character's first byte, and X2 its second.
	MOVO     X0, X2
	MOVO     X1, X3
	PAND     X7, X0
	PAND     X7, X1
	PSRLW    $8, X2
	PSRLW    $8, X3
	PACKUSWB X1, X0
	PACKUSWB X3, X2
	TESTL    R8, R8
	JZ       ordered
	MOVO     X0, X1
	MOVO     X2, X0
	MOVO     X1, X2

ordered:
	// A character is ASCII if its high byte is zero and its low byte's top bit is clear.
	MOVOU    X0, (DI)(AX*1)
	PCMPEQB  X6, X2
	PANDN    X2, X0
	PMOVMSKB X0, BX
	XORL     $0xFFFF, BX
	JNZ      partial
	ADDQ     $16, AX
	JMP      step

partial:
	BSFL BX, BX
	ADDQ BX, AX

done:
	MOVQ AX, n+56(FP)
	RET
