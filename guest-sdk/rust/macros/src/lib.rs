//! The attributes that `tickcell-sdk` re-exports.

use proc_macro::TokenStream;
use quote::quote_spanned;
use syn::{ItemFn, ItemImpl, parse::Nothing, parse_macro_input, spanned::Spanned};

/// Makes a function the component's job. It takes a `&Job`, and returns a `Result` of anything
/// that serde can serialize.
#[proc_macro_attribute]
pub fn job(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    // With the signature's span, a wrong one is reported there.
    let call = quote_spanned!(function.sig.span()=> ::tickcell_sdk::glue::run(#name));
    quote::quote! {
        #function

        const _: () = {
            struct TickcellJob;

            impl ::tickcell_sdk::glue::Guest for TickcellJob {
                fn run() -> ::tickcell_sdk::glue::Ending {
                    #call
                }
            }

            // Elsewhere than in Wasm, nothing else would use the function.
            let _ = #name;

            #[cfg(target_family = "wasm")]
            ::tickcell_sdk::bindings::export!(TickcellJob with_types_in ::tickcell_sdk::bindings);
        };
    }
    .into()
}

/// Makes an `impl Plugin` the component's plugin.
#[proc_macro_attribute]
pub fn plugin(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let implementation = parse_macro_input!(item as ItemImpl);
    let plugin = &implementation.self_ty;
    quote::quote! {
        #implementation

        const _: () = {
            type TickcellPlugin = ::tickcell_sdk::glue::Hooks<#plugin>;
            // Elsewhere than in Wasm, nothing else would use the type.
            let _ = ::core::marker::PhantomData::<TickcellPlugin>;

            #[cfg(target_family = "wasm")]
            ::tickcell_sdk::plugin_bindings::export_plugin!(
                TickcellPlugin with_types_in ::tickcell_sdk::plugin_bindings
            );
        };
    }
    .into()
}
