//go:build !purego

#include "textflag.h"

// The steps are those of classify_amd64.s, which explains them and names the rows of vectors.
#define ROW(n, to) VBROADCASTI64X4 (32*n)(DX), to

// func classifyAVX512(data, bitmaps []byte, stride int, vectors *[19][32]byte) (illegal bool)
TEXT ·classifyAVX512(SB), NOSPLIT, $0-65
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	MOVQ bitmaps_base+24(FP), DI
	MOVQ stride+48(FP), R8
	MOVQ vectors+56(FP), DX
	ADDQ SI, CX
	LEAQ (R8)(R8*2), R9
	XORL R10, R10 // 1 if the last step ended in CR
	XORL R11, R11 // the last step's bytes beyond ASCII

	ROW(0, Z15)  // CLASS_LOW
	ROW(1, Z14)  // CLASS_HIGH
	ROW(2, Z13)  // FIRST_HIGH
	ROW(3, Z12)  // FIRST_LOW
	ROW(4, Z11)  // SECOND_HIGH
	ROW(5, Z10)  // LOW_HALF
	ROW(7, Z16)  // NAME_CLASSES
	ROW(8, Z17)  // LF
	ROW(9, Z18)  // CR
	ROW(10, Z19) // TAB
	ROW(11, Z20) // SPACE
	ROW(12, Z21) // LEAD3_BIAS
	ROW(13, Z22) // LEAD4_BIAS
	ROW(14, Z23) // X80
	ROW(15, Z24) // XC0
	ROW(16, Z25) // XEF
	ROW(17, Z26) // XBF
	ROW(18, Z27) // X01
	VPXORQ Z7, Z7, Z7 // faults
	VPXORQ Z6, Z6, Z6 // the last step's bytes
	XORL   DX, DX     // more faults

	PCALIGN $32

step:
	VMOVDQU64 (SI), Z0
	VPSRLW    $4, Z0, Z1
	VPANDQ    Z10, Z1, Z1

	// Markup and delimiters.
	VPSHUFB   Z0, Z15, Z2
	VPSHUFB   Z1, Z14, Z3
	VPANDQ    Z3, Z2, Z2
	VPCMPUB   $6, Z16, Z2, K1 // above
	KMOVQ     K1, (DI)
	VPTESTNMB Z16, Z2, K2
	KMOVQ     K2, (DI)(R8*1)

	// Line breaks.
	VPCMPEQB Z17, Z0, K1
	VPCMPEQB Z18, Z0, K2
	KMOVQ    K1, AX
	KMOVQ    K2, BX
	LEAQ     (R10)(BX*2), R12
	ANDQ     AX, R12
	ORQ      BX, AX
	MOVQ     AX, R13
	XORQ     R12, AX
	MOVQ     AX, (DI)(R8*2)
	SHRQ     $63, BX
	MOVQ     BX, R10

	// Control characters other than those two and tab.
	VPCMPUB $1, Z20, Z0, K3     // below
	VPCMPUB $4, Z19, Z0, K3, K3 // and not equal
	KMOVQ   K3, AX
	XORQ    R13, AX
	ORQ     AX, DX

	VPMOVB2M Z0, K4
	KMOVQ    K4, AX
	SHRQ     $61, R11
	ORQ      AX, R11
	MOVQ     AX, R11
	JNZ      unicode

advance:
	MOVQ      R12, (DI)(R9*1)
	VMOVDQA64 Z0, Z6
	ADDQ      $64, SI
	ADDQ      $8, DI
	CMPQ      SI, CX
	JB        step

	VPTESTMB Z7, Z7, K1
	KMOVQ    K1, AX
	ORQ      DX, AX
	SETNE    illegal+64(FP)
	VZEROUPPER
	RET

unicode:
	// Z3, Z4 and Z2 become the bytes one, two and three places back.
	VALIGNQ  $6, Z6, Z0, Z2
	VPALIGNR $15, Z2, Z0, Z3
	VPALIGNR $14, Z2, Z0, Z4
	VPALIGNR $13, Z2, Z0, Z2

	VPSHUFB Z1, Z11, Z1
	VPSRLW  $4, Z3, Z5
	VPANDQ  Z10, Z5, Z5
	VPSHUFB Z5, Z13, Z5
	VPANDQ  Z5, Z1, Z1
	VPANDQ  Z10, Z3, Z5
	VPSHUFB Z5, Z12, Z5
	VPANDQ  Z5, Z1, Z1

	VPSUBUSB Z22, Z2, Z2
	VPSUBUSB Z21, Z4, Z5
	VPORQ    Z5, Z2, Z2
	VPANDQ   Z23, Z2, Z2
	VPXORQ   Z2, Z1, Z1
	VPORQ    Z1, Z7, Z7

	// U+FFFE and U+FFFF.
	VPORQ    Z27, Z0, Z2
	VPCMPEQB Z25, Z4, K1
	VPCMPEQB Z26, Z3, K1, K1
	VPCMPEQB Z26, Z2, K1, K1
	KMOVQ    K1, AX
	ORQ      AX, DX

	// Continuation bytes.
	VPCMPGTB Z0, Z24, K1
	KMOVQ    K1, AX
	ORQ      AX, R12
	JMP      advance
