//go:build !purego

#include "textflag.h"

// Rows of the vectors table.
#define CLASS_LOW    0(DX)
#define CLASS_HIGH   32(DX)
#define FIRST_HIGH   64(DX)
#define FIRST_LOW    96(DX)
#define SECOND_HIGH  128(DX)
#define LOW_HALF     160(DX)
#define MARKUP_BIAS  192(DX)
#define NAME_CLASSES 224(DX)
#define LF           256(DX)
#define CR           288(DX)
#define TAB          320(DX)
#define SPACE        352(DX)
#define LEAD3_BIAS   384(DX)
#define LEAD4_BIAS   416(DX)
#define X80          448(DX)
#define XC0          480(DX)
#define XEF          512(DX)
#define XBF          544(DX)
#define X01          576(DX)

// func classifyAVX2(data, bitmaps []byte, stride int, vectors *[19][32]byte) (illegal bool)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-65
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	MOVQ bitmaps_base+24(FP), DI
	MOVQ stride+48(FP), R8
	MOVQ vectors+56(FP), DX
	ADDQ SI, CX
	LEAQ (R8)(R8*2), R9
	XORL R10, R10 // 1 if the last step ended in CR
	XORL R11, R11 // the last step's bytes beyond ASCII

	VMOVDQU CLASS_LOW, Y15
	VMOVDQU CLASS_HIGH, Y14
	VMOVDQU FIRST_HIGH, Y13
	VMOVDQU FIRST_LOW, Y12
	VMOVDQU SECOND_HIGH, Y11
	VMOVDQU LOW_HALF, Y10
	VMOVDQU SPACE, Y9
	VPXOR   Y8, Y8, Y8 // zero
	VPXOR   Y7, Y7, Y7 // faults
	VPXOR   Y6, Y6, Y6 // the last step's bytes

	PCALIGN $32

step:
	VMOVDQU (SI), Y0
	VPSRLW  $4, Y0, Y1
	VPAND   Y10, Y1, Y1

	// Markup and delimiters.
	VPSHUFB   Y0, Y15, Y2
	VPSHUFB   Y1, Y14, Y3
	VPAND     Y3, Y2, Y2
	VPADDUSB  MARKUP_BIAS, Y2, Y3
	VPMOVMSKB Y3, AX
	MOVL      AX, (DI)
	VPAND     NAME_CLASSES, Y2, Y2
	VPCMPEQB  Y8, Y2, Y2
	VPMOVMSKB Y2, AX
	MOVL      AX, (DI)(R8*1)

	// Line breaks. An LF after a CR is no break and takes no column (R12).
	VPCMPEQB  LF, Y0, Y2
	VPCMPEQB  CR, Y0, Y3
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	LEAL      (R10)(BX*2), R12
	ANDL      AX, R12
	ORL       BX, AX
	XORL      R12, AX
	MOVL      AX, (DI)(R8*2)
	SHRL      $31, BX
	MOVL      BX, R10

	// Control characters other than those two and tab.
	VPOR     Y3, Y2, Y2
	VPCMPEQB TAB, Y0, Y3
	VPOR     Y3, Y2, Y2
	VPSUBUSB Y0, Y9, Y3
	VPANDN   Y3, Y2, Y2
	VPOR     Y2, Y7, Y7

	VPMOVMSKB Y0, AX
	SHRL      $29, R11
	ORL       AX, R11
	MOVL      AX, R11
	JNZ       unicode

advance:
	MOVL    R12, (DI)(R9*1)
	VMOVDQA Y0, Y6
	ADDQ    $32, SI
	ADDQ    $4, DI
	CMPQ    SI, CX
	JB      step

	VPTEST Y7, Y7
	SETNE  illegal+64(FP)
	VZEROUPPER
	RET

unicode:
	// Y3, Y4 and Y2 become the bytes one, two and three places back.
	VPERM2I128 $0x21, Y0, Y6, Y2
	VPALIGNR   $15, Y2, Y0, Y3
	VPALIGNR   $14, Y2, Y0, Y4
	VPALIGNR   $13, Y2, Y0, Y2

	VPSHUFB Y1, Y11, Y1
	VPSRLW  $4, Y3, Y5
	VPAND   Y10, Y5, Y5
	VPSHUFB Y5, Y13, Y5
	VPAND   Y5, Y1, Y1
	VPAND   Y10, Y3, Y5
	VPSHUFB Y5, Y12, Y5
	VPAND   Y5, Y1, Y1

	// Two continuations in a row are right exactly where a long lead precedes them.
	VPSUBUSB LEAD4_BIAS, Y2, Y2
	VPSUBUSB LEAD3_BIAS, Y4, Y5
	VPOR     Y5, Y2, Y2
	VPAND    X80, Y2, Y2
	VPXOR    Y2, Y1, Y1
	VPOR     Y1, Y7, Y7

	// U+FFFE and U+FFFF are UTF-8 but not XML.
	VPCMPEQB XEF, Y4, Y4
	VPCMPEQB XBF, Y3, Y3
	VPOR     X01, Y0, Y2
	VPCMPEQB XBF, Y2, Y2
	VPAND    Y4, Y3, Y3
	VPAND    Y3, Y2, Y2
	VPOR     Y2, Y7, Y7

	// Continuation bytes take no column.
	VMOVDQU   XC0, Y2
	VPCMPGTB  Y0, Y2, Y2
	VPMOVMSKB Y2, AX
	ORL       AX, R12
	JMP       advance
